"""Tune a process that is ours alone: a command or a worker. Never call this inside someone's program."""

import atexit
import ctypes
import gc
import os
import platform

THREAD_DEFAULTS = {"OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "PASSIVE"}
"""Idle threads would spin, which halves the speed beside any other busy program. Set before NumPy loads."""

_MALLOC_OPTIONS = {-8: 1, -4: 0, -1: 2**30}
"""M_ARENA_MAX, M_MMAP_MAX and M_TRIM_THRESHOLD."""

_NEW_OBJECTS_PER_COLLECTION = 50_000


def tune_process() -> None:
    """Spare the collector most passes over torch's objects, and let freed memory be reused.

    glibc would hand each volume back to the system and fault it in again, a tenth of a study's time.
    """
    os.environ.update(THREAD_DEFAULTS | os.environ)
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    if platform.libc_ver()[0] == "glibc":
        for option, value in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)
