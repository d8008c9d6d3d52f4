"""Progress, Cancel and the outcome of the work that a button starts."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import qt

from neurospine.errors import Cancelled, InputError
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.worker import JobError
from NeuroSpineLib.worker.client import Job

_ERROR_STYLE = "border: 0 solid; border-left: 3px solid #d9534f; padding-left: 6px;"


class JobBar:
    """Follows one job at a time. Its `buttons` are disabled meanwhile."""

    def __init__(self, form: Any, buttons: Sequence[Any] = (), *, can_cancel: bool = True) -> None:
        self.job: Job | None = None
        self.buttons = buttons
        self.progress = qt.QProgressBar()
        self.cancel_button = controls.button("Cancel", "Stop now. Nothing is kept of this run.", self.cancel)
        self.message = controls.label()
        self._progress_row = controls.row(self.progress, self.cancel_button)
        self.cancel_button.setVisible(can_cancel)
        form.addRow(self._progress_row)
        form.addRow(self.message)
        self._show_running(False)
        self.say("")

    def run(self, start: Callable[[], Job], on_done: Callable[[Any], object] | None = None) -> None:
        """Start a job in place of the one being followed. `on_done` gets its value if it succeeds."""
        self.cancel()
        with self.reporting():
            self.job = start()
            self.job.listeners.append(partial(self._on_change, on_done))
            self._on_change(on_done, self.job)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show what goes wrong inside. A fault of ours also goes on to Slicer's error log."""
        self.say("")
        try:
            yield
        except Exception as error:
            self.report(error)
            if not isinstance(error, InputError | OSError):
                raise

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()

    def say(self, text: str) -> None:
        self.message.styleSheet = ""
        controls.say(self.message, text)

    def report(self, error: BaseException) -> None:
        if isinstance(error, Cancelled):
            self.say("Cancelled.")
            return
        self.say(str(error))
        self.message.styleSheet = _ERROR_STYLE
        if isinstance(error, JobError) and error.details:
            logging.error("%s\n%s", error, error.details)

    def _on_change(self, on_done: Callable[[Any], object] | None, job: Job) -> None:
        self._show_running(job.running)
        if job.running:
            self.progress.maximum = 100 if job.fraction else 0
            self.progress.value = round(100 * job.fraction)
            self.say(f"{job.text}…")
        elif job.error:
            self.report(job.error)
        else:
            self.say("")
            if on_done:
                on_done(job.value)

    def _show_running(self, running: bool) -> None:
        self._progress_row.setVisible(running)
        for button in self.buttons:
            button.enabled = not running
