"""Starting and ending the worker process, and saying why it died."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from neurospine.process import THREAD_DEFAULTS
from NeuroSpineLib.worker import FOLDER_VARIABLE, JobError

_SERVER = Path(__file__).with_name("server.py")
_LOG_TAIL_BYTES = 20_000
_LAUNCHERS_REMARK = re.compile(r"error: \[.*\] exit abnormally.*")


def hidden_console() -> dict[str, Any]:
    """Arguments for subprocess that keep a console window from opening on Windows."""
    if sys.platform == "win32":
        return {"startupinfo": subprocess.STARTUPINFO(dwFlags=subprocess.STARTF_USESHOWWINDOW)}
    return {}


class WorkerProcess:
    """A running worker, which finds its jobs in a folder and keeps its log there."""

    def __init__(self, python: str, folder: Path) -> None:
        self._log = folder / "log"
        self._log_start = 0
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                [python, "-X", "utf8", "-u", str(_SERVER)],
                env=THREAD_DEFAULTS | os.environ | {FOLDER_VARIABLE: str(folder)},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=subprocess.STDOUT,
                bufsize=0,
                start_new_session=True,
                **hidden_console(),
            )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def begin(self, job_folder: Path) -> None:
        self._log_start = self._log.stat().st_size
        assert self._process.stdin
        with suppress(OSError):  # it has just died, which the next poll reports
            self._process.stdin.write(f"{job_folder.name}\n".encode())

    def cause_of_death(self) -> JobError:
        with self._log.open("rb") as log:
            log.seek(max(self._log_start, self._log.stat().st_size - _LOG_TAIL_BYTES))
            output = log.read().decode(errors="replace").strip()
        before, fatal, after = _LAUNCHERS_REMARK.sub("", output).partition("Fatal Python error: ")
        last_words = before.strip().splitlines()[-1:] + (after.splitlines()[:1] if fatal else [])
        cause = ". ".join(last_words) or "It gave no reason, as happens when the system runs out of memory"
        message = f"The computation stopped unexpectedly (exit code {self._process.returncode}): {cause}"
        return JobError(message, output)

    def kill(self) -> None:
        """End the whole tree, since PythonSlicer is only a launcher."""
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        elif self.alive:
            command = ["taskkill", "/T", "/F", "/PID", str(self._process.pid)]
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, **hidden_console())
        self._process.communicate()
