"""The application's side of the worker: a queue of jobs, moved along by polling."""

import json
import pickle
import tempfile
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from shutil import rmtree
from typing import Any

from neurospine.errors import Cancelled, InputError
from NeuroSpineLib.worker import CANCEL, DONE, PROGRESS, REPLY, JobError
from NeuroSpineLib.worker.process import WorkerProcess
from NeuroSpineLib.worker.request import write_request

GRACE_S = 1.0
"""How long cancelled work has to stop by itself, which keeps the worker warm, before it is killed."""


class Job:
    """One call in the worker. Its `listeners` hear of each change, in the application's thread."""

    def __init__(
        self, worker: "Worker", folder: Path, text: str, then: Callable[[Any], Any] | None, grace_s: float
    ) -> None:
        self.fraction = 0.0
        self.text = text
        self.running = True
        self.value: Any = None
        self.error: BaseException | None = None
        self.listeners: list[Callable[[Job], None]] = []
        self.folder = folder
        self.then = then
        self.grace_s = grace_s
        self._worker = worker

    def cancel(self) -> None:
        """End the job now. Whatever it has computed is dropped."""
        if self.running:
            self._worker.withdraw(self)
            self.end(Cancelled())

    def wait(self) -> Any:
        """The job's value, or its error raised. The application stays responsive meanwhile."""
        try:
            while self.running:
                self._worker.idle()
                self._worker.poll()
        finally:
            self.cancel()
        if self.error:
            raise self.error
        return self.value

    def advance(self, fraction: float, text: str) -> None:
        if self.running and (fraction, text) != (self.fraction, self.text):
            self.fraction, self.text = fraction, text
            self._notify()

    def end(self, outcome: Any) -> None:
        if not self.running:
            return
        self.running = False
        if isinstance(outcome, BaseException):
            self.error = outcome
        else:
            try:
                self.value = self.then(outcome) if self.then else outcome
            except InputError as error:
                self.error = error
            except Exception as error:
                self.error = JobError.of(error)
        self._notify()

    def _notify(self) -> None:
        for listener in list(self.listeners):
            listener(self)


class Worker:
    """Runs jobs one after another in one process, which is started when needed and then stays."""

    def __init__(self, python: str, scratch: Path) -> None:
        self._python, self._scratch = python, scratch
        self._folder: Path | None = None
        self._process: WorkerProcess | None = None
        self._waiting: deque[Job] = deque()
        self._current: Job | None = None
        self._kill_at: float | None = None
        self._progress_bytes_read = 0

    @property
    def jobs(self) -> list[Job]:
        """All that are unfinished in the worker, the current one first."""
        return [*([self._current] if self._current else []), *self._waiting]

    def submit(
        self,
        call: Callable[..., Any],
        text: str = "Working",
        *,
        then: Callable[[Any], Any] | None = None,
        grace_s: float = GRACE_S,
    ) -> Job:
        """Queue a call, whose arguments are copied now.

        `call` is a function of neurospine or NeuroSpineLib, or a `functools.partial` of one. It is given
        `progress` if it has such a parameter. `then` turns its value into the job's, in the application.
        """
        if self._folder is None or not self._folder.exists():  # Slicer's settings can empty the scratch space
            self._end_process()
            self._folder = Path(tempfile.mkdtemp(prefix="NeuroSpineSeg-", dir=self._scratch))
        folder = Path(tempfile.mkdtemp(prefix="job-", dir=self._folder))
        try:
            write_request(call, folder)
        except BaseException:
            rmtree(folder)
            raise
        job = Job(self, folder, text, then, grace_s)
        self._waiting.append(job)
        self._begin_next()
        return job

    def withdraw(self, job: Job) -> None:
        if job is self._current:
            (job.folder / CANCEL).touch()
            self._kill_at = time.monotonic() + job.grace_s
        else:
            self._waiting.remove(job)
            rmtree(job.folder)

    def poll(self) -> None:
        job, process = self._current, self._process
        if job is None or process is None:
            return
        alive = process.alive
        if (job.folder / DONE).exists():
            self._finish(job, _reply(job.folder))
        elif not alive or (self._kill_at and time.monotonic() > self._kill_at):
            cause = process.cause_of_death()
            self._end_process()
            self._finish(job, cause)
        else:
            self._read_progress(job)

    def idle(self) -> None:
        """Let a moment pass."""
        time.sleep(0.005)

    def stop(self) -> None:
        """Cancel everything and end the process. A later job starts a new one."""
        for job in reversed(self.jobs):
            job.cancel()
        self._end_process()
        self._current = None

    def _begin_next(self) -> None:
        if self._current or not self._waiting:
            return
        if self._process is None or not self._process.alive:
            self._end_process()
            try:
                self._process = WorkerProcess(self._python, self._waiting[0].folder.parent)
            except OSError as error:
                self._finish(self._waiting.popleft(), JobError(f"The computation could not start: {error}"))
                return
        job = self._current = self._waiting.popleft()
        self._kill_at, self._progress_bytes_read = None, 0
        self._process.begin(job.folder)

    def _finish(self, job: Job, outcome: Any) -> None:
        self._current = None
        # Windows keeps a file while it is mapped, so an earlier job's may be left too.
        for folder in set(job.folder.parent.glob("job-*")) - {waiting.folder for waiting in self._waiting}:
            rmtree(folder, ignore_errors=True)
        self._begin_next()
        job.end(outcome)

    def _read_progress(self, job: Job) -> None:
        with suppress(FileNotFoundError), (job.folder / PROGRESS).open("rb") as file:
            file.seek(self._progress_bytes_read)
            lines = [line for line in file if line.endswith(b"\n")]
            self._progress_bytes_read += sum(map(len, lines))
            if lines:
                job.advance(*json.loads(lines[-1]))

    def _end_process(self) -> None:
        if self._process:
            self._process.kill()
            self._process = None
        if self._folder and not self._waiting:
            rmtree(self._folder, ignore_errors=True)


def _reply(folder: Path) -> Any:
    """One that cannot be read, as after the extension's files have changed, must still end its job."""
    try:
        return pickle.loads((folder / REPLY).read_bytes())
    except Exception as error:
        return JobError.of(error)
