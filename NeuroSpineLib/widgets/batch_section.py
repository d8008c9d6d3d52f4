"""A cohort from a folder or a CSV, and any saved result back in the scene."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import qt
import slicer

from neurospine.errors import InputError
from neurospine.reports import Table
from NeuroSpineLib.logic import ModuleLogic
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.widgets.job_bar import JobBar
from NeuroSpineLib.widgets.tables import Tables
from NeuroSpineLib.worker.client import Job

if TYPE_CHECKING:
    from neurospine.batch import Cohort


class BatchSection:
    """Also follows a batch that was started in the console. `settings` gives the panel's options."""

    def __init__(self, layout: Any, logic: ModuleLogic[Any], settings: Callable[[], dict[str, Any]]) -> None:
        self._logic, self._settings = logic, settings
        self._cohort: Cohort | None = None
        logic.on_batch_started = self._follow

        form = controls.section(layout, "Batch", collapsed=True)
        self._section = form.parentWidget()
        self.cases = controls.path_field("A folder with one case in each subfolder or file, or a CSV.")
        self.csv_button = controls.button("CSV…", "Choose a table of cases.", self._choose_csv)
        form.addRow("Cases:", controls.row(self.cases, self.csv_button))
        self.output = controls.path_field("Gets a folder for each case, summary.csv and index.html.")
        form.addRow("Output:", self.output)
        self.button = controls.button("Run", "Cases that are finished or edited are kept.", self._run)
        self.open_button = controls.button(
            "Open a result…", "Load a result folder and its scans.", self._open
        )
        form.addRow(controls.row(self.button, self.open_button))
        self.job_bar = JobBar(form, [self.button])
        self.job_bar.cancel_button.toolTip = "Stop now. Finished cases are kept, and Run goes on from there."
        self.open_bar = JobBar(form, [self.open_button])
        self.tables = Tables(form, self._on_row)
        self.page_button = controls.button("Open the overview", "Show it in your browser.", self._open_page)
        form.addRow(self.page_button)
        self._display(None)

    def _choose_csv(self) -> None:
        if chosen := qt.QFileDialog.getOpenFileName(
            slicer.util.mainWindow(), "Cases", "", "Tables (*.csv *.tsv)"
        ):
            self.cases.currentPath = chosen

    def _run(self) -> None:
        cases, output = controls.path_in(self.cases), controls.path_in(self.output)
        with self.job_bar.reporting():
            if not (cases and output):
                raise InputError("Choose the cases and an output folder.")
            self._logic.start_batch(cases, output, **self._settings())

    def _follow(self, job: Job) -> None:
        if slicer.util.mainWindow():
            slicer.util.selectModule(self._logic.moduleName)
        self._section.collapsed = False
        self._display(None)
        self.job_bar.run(lambda: job, self._display)

    def _display(self, cohort: "Cohort | None") -> None:
        self._cohort = cohort
        self._outcomes = sorted(cohort.outcomes, key=lambda outcome: outcome.doubt) if cohort else []
        self.page_button.setVisible(cohort is not None)
        if cohort is None:
            self.tables.show([])
            return
        rows = [[each.case.name, each.status, each.cause or " ".join(each.notes)] for each in self._outcomes]
        cases = Table(
            "Cases, the doubtful ones first. Click one to open it.", ["Case", "Status", "Notes"], rows, 3
        )
        self.tables.show([cases, *cohort.tables()])
        self.job_bar.say(cohort.headline())

    def _on_row(self, table: int, row: int) -> None:
        if table == 0 and (report := self._outcomes[row].report):
            self.open_bar.run(lambda: self._logic.start_open(report.parent))

    def _open(self) -> None:
        if chosen := controls.ask_for_folder("Open a result folder"):
            self.open_bar.run(lambda: self._logic.start_open(chosen))

    def _open_page(self) -> None:
        from neurospine.batch.cohort import INDEX_FILE

        if self._cohort and self._cohort.folder:
            controls.open_in_browser(self._cohort.folder / INDEX_FILE)
