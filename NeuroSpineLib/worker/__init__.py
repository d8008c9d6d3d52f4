"""One warm process that runs the engine for all modules. Nothing in this package needs Slicer or Qt.

A Python thread stalls while Slicer waits for events, so the two sides talk through files, which the
application polls. Each job has a folder; its name, on the worker's standard input, starts it.
"""

import traceback

PROGRESS, CANCEL, REPLY, DONE = "progress", "cancel", "reply", "done"
FOLDER_VARIABLE = "NEUROSPINE_WORKER_FOLDER"
"""Names, in the worker's environment, a folder that is removed however the worker ends."""


class JobError(Exception):
    """A job failed for another reason than its input. `details` is a traceback or a log."""

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details

    @staticmethod
    def of(error: Exception) -> "JobError":
        return JobError(f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error)))
