"""The worker inside Slicer: one for all modules, polled by a timer."""

import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import qt
import slicer

from neurospine.errors import InputError
from neurospine.networks.bundle import is_bundle
from neurospine.networks.choice import absolute_folders
from NeuroSpineLib.worker import packages
from NeuroSpineLib.worker.client import Job, Worker

_POLL_MS = 10


class SlicerWorker(Worker):
    def __init__(self) -> None:
        super().__init__(shutil.which("PythonSlicer") or sys.executable, Path(slicer.app.temporaryPath))
        self._timer = qt.QTimer()
        self._timer.interval = _POLL_MS
        self._timer.connect("timeout()", self.poll)
        slicer.mrmlScene.AddObserver(slicer.mrmlScene.StartCloseEvent, self._cancel_work_for_the_scene)
        slicer.app.connect("aboutToQuit()", self.stop)

    def submit(self, *arguments: Any, **options: Any) -> Job:
        self._timer.start()
        return super().submit(*arguments, **options)

    def poll(self) -> None:
        super().poll()
        if not self.jobs:
            self._timer.stop()

    def idle(self) -> None:
        slicer.app.processEvents()
        super().idle()

    def _cancel_work_for_the_scene(self, *_: object) -> None:
        for job in reversed(self.jobs):
            if job.then:
                job.cancel()


@cache
def worker() -> SlicerWorker:
    return SlicerWorker()


@cache
def batch_worker() -> SlicerWorker:
    """A second one, so that a night's batch does not hold up the panels."""
    return SlicerWorker()


def network_packages(options: Mapping[str, Any]) -> tuple[str, ...]:
    """What a run with these options needs: MONAI too, if one of its `models` is a bundle."""
    folders = absolute_folders(options.get("models", ()))
    return (
        (*packages.NETWORKS, packages.MONAI)
        if any(is_bundle(Path(folder)) for folder in folders)
        else packages.NETWORKS
    )


def needing(requirements: Sequence[str], call: Callable[..., Any]) -> Callable[..., Any]:
    """The call, made so that it first installs what it lacks. The user is asked now, once for all of it."""
    if absent := packages.missing(requirements):
        names = ", ".join(requirement.partition(">")[0] for requirement in absent)
        size = " The download is about 200 MB, or 3 GB with an NVIDIA card." if "torch" in names else ""
        question = (
            f"NeuroSpineSeg needs Python packages that Slicer does not have: {names}.\n\n"
            f"Download and install them now?{size} Nothing that came with Slicer is changed, "
            "and no scan leaves this computer."
        )
        if not slicer.util.confirmOkCancelDisplay(question, "NeuroSpineSeg"):
            raise InputError(
                f"This needs {names}. Try again and agree to install them. "
                "Editing, measuring, evaluating and exporting work without."
            )
    return partial(packages.run_with, requirements, call)
