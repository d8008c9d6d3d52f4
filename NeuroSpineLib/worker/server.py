"""The worker process. It is started by its path, since a checkout is not on PythonSlicer's."""

import faulthandler
import gc
import inspect
import json
import os
import pickle
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[2])

from neurospine.errors import Cancelled, InputError
from neurospine.process import tune_process
from neurospine.progress import Progress
from NeuroSpineLib.worker import CANCEL, DONE, FOLDER_VARIABLE, PROGRESS, REPLY, JobError
from NeuroSpineLib.worker.request import read_request


def call_with_progress(call: Callable[..., Any], progress: Progress) -> Any:
    function = call.func if isinstance(call, partial) else call  # so that the call names a misspelt option
    return call(progress=progress) if "progress" in inspect.signature(function).parameters else call()


def _report(folder: Path, fraction: float, text: str) -> None:
    if (folder / CANCEL).exists():
        raise Cancelled
    with (folder / PROGRESS).open("a", encoding="ascii") as file:
        file.write(json.dumps([float(fraction), text]) + "\n")


def _run(folder: Path) -> bytes:
    """The pickled value of the job's call, or the pickled error that it raised."""
    try:
        call = read_request(folder)
        return pickle.dumps(call_with_progress(call, partial(_report, folder)), protocol=5)
    except (Cancelled, InputError, JobError) as error:
        return pickle.dumps(error)
    except MemoryError:
        return pickle.dumps(JobError("Out of memory. Close other programs, or crop the scan."))
    except Exception as error:
        return pickle.dumps(JobError.of(error))


def serve(root: Path) -> None:
    faulthandler.enable()
    tune_process()
    for line in sys.stdin:  # ends when the application does, however it ends
        folder = root / line.strip()
        (folder / REPLY).write_bytes(_run(folder))
        # Windows would not let a reply be read while it was being renamed into place.
        (folder / DONE).touch()
        gc.collect(1)  # or a failed job's traceback would hold its scans while the worker idles
    shutil.rmtree(root, ignore_errors=True)


if __name__ == "__main__":
    serve(Path(os.environ[FOLDER_VARIABLE]))
