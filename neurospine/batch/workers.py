"""Where the cases run: processes on this machine, or a Dask cluster. Both are a standard `Executor`."""

import contextlib
import importlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from neurospine.errors import InputError
from neurospine.process import tune_process

Value = TypeVar("Value")

DEFAULT_WORKERS = 2
"""One reads or writes while the other computes. More need more memory, up to 4 GB each."""


class WorkerDied(Exception):
    """The process that held a job ended before the job did."""


class LocalProcesses(Executor):
    """Long-lived processes that share the cores. One that dies fails only its own job, and is replaced.

    In a plain `ProcessPoolExecutor`, one death fails every job, so each process here is a pool of one.
    """

    def __init__(self, count: int) -> None:
        self._threads_each = max(1, _usable_cores() // count)
        self._lanes = ThreadPoolExecutor(count)
        self._lane = threading.local()
        self._pools: dict[BaseProcess, ProcessPoolExecutor] = {}
        self._lock = threading.Lock()
        self._closed = False

    def submit(self, function: Callable[..., Value], /, *arguments: Any, **keywords: Any) -> Future[Value]:
        return self._lanes.submit(self._call, function, arguments, keywords)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """With `cancel_futures`, running jobs are ended too."""
        self._lanes.shutdown(wait and not cancel_futures, cancel_futures=cancel_futures)
        with self._lock:
            self._closed = True
            for process, pool in self._pools.items():
                process.kill()
                pool.shutdown()
        self._lanes.shutdown(wait)

    def _call(
        self, function: Callable[..., Value], arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Value:
        if getattr(self._lane, "process", None) is None:
            self._lane.process = self._start()
        process = self._lane.process
        try:
            return self._pools[process].submit(function, *arguments, **keywords).result()
        except BrokenProcessPool:
            with self._lock:
                self._pools.pop(process).shutdown()
            self._lane.process = None
            raise WorkerDied(_cause_of_death(process.exitcode)) from None

    def _start(self) -> BaseProcess:
        pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare, (self._threads_each,))
        try:
            pid = pool.submit(os.getpid).result()
        except BrokenProcessPool as error:
            raise InputError(
                'No worker could start. In a script, run the batch under `if __name__ == "__main__":`.'
            ) from error
        with self._lock:
            if self._closed:
                pool.shutdown()
                raise WorkerDied("The batch was stopped.")
            (process,) = (child for child in multiprocessing.active_children() if child.pid == pid)
            self._pools[process] = pool
        return process


@contextlib.contextmanager
def open_executor(workers: int, scheduler: str | None) -> Iterator[Executor]:
    """Leaving the block ends whatever is still running."""
    if workers < 1:
        raise InputError(f"{workers} workers can run nothing. Ask for one or more.")
    with contextlib.ExitStack() as stack:
        executor = (
            stack.enter_context(_dask_client(scheduler)).get_executor(pure=False) if scheduler else None
        )
        if executor is None:
            executor = LocalProcesses(workers)
            stack.callback(executor.shutdown, cancel_futures=True)
            for _ in range(min(workers, DEFAULT_WORKERS)):  # Any more start only if there are cases for them.
                executor.submit(_load_engine)
        yield executor


def _dask_client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A scheduler needs Dask. Install it with: pip install distributed") from error
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Check the address, and that it runs."
        ) from error


def _usable_cores() -> int:
    """A cluster's job may use fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _prepare(threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    for name in "OMP_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS":
        os.environ.setdefault(name, str(threads))
    tune_process()
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _load_engine() -> None:
    importlib.import_module("neurospine.batch.job")


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _cause_of_death(exit_code: int | None) -> str:
    if exit_code == -9:
        return "Its process was killed, most likely for lack of memory. Free some, or use fewer workers."
    how = signal.strsignal(-exit_code) if exit_code and exit_code < 0 else f"exit status {exit_code}"
    return f"Its process crashed ({how}). Run this case alone to see more."
