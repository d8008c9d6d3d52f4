"""An Export button: it asks for a folder, follows the job, and then offers the report."""

import itertools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from neurospine.errors import InputError
from neurospine.results import check_destination
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.widgets.job_bar import JobBar
from NeuroSpineLib.worker.client import Job


class Exporter:
    """`start` takes the folder, and its job's value is the report. `name` names a new folder."""

    def __init__(
        self, form: Any, beside: list[Any], tip: str, name: Callable[[], str], start: Callable[[Path], Job]
    ) -> None:
        self._name, self._start = name, start
        self._report: Path | None = None
        self.button = controls.button("Export…", tip, self._export)
        form.addRow(controls.row(*beside, self.button))
        self.job_bar = JobBar(form, [self.button], can_cancel=False)
        self.report_button = controls.button("Open the report", "Show it in your browser.", self._open_report)
        form.addRow(self.report_button)
        self.clear()

    def clear(self) -> None:
        self.job_bar.say("")
        self.report_button.setVisible(False)

    def _export(self) -> None:
        if chosen := controls.ask_for_folder("Export into"):
            self.clear()
            self.job_bar.run(lambda: self._start(free_folder(chosen, self._name())), self._offer)

    def _offer(self, report: Path) -> None:
        self._report = report
        self.report_button.setVisible(True)
        self.job_bar.say(f"Saved in {report.parent}")

    def _open_report(self) -> None:
        if self._report:
            controls.open_in_browser(self._report)


def free_folder(chosen: Path, name: str) -> Path:
    """The chosen folder if it is empty, or else a new one inside it."""
    try:
        check_destination(chosen)
    except InputError:
        name = re.sub(r"[^\w-]+", " ", name)[:60].strip() or "Result"
        names = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
        return next(chosen / name for name in names if not (chosen / name).exists())
    return chosen
