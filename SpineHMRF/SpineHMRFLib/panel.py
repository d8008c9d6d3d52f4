"""The panel of SpineHMRF."""

from typing import Any, ClassVar

from neurospine.classic.hmrf import DEFAULT_METHOD, METHOD_TITLES
from neurospine.reports import Table
from neurospine.spine.geometry.trabecular import REGION
from NeuroSpineLib.panel import ModulePanel
from NeuroSpineLib.scene import markups, views
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.worker.client import Job
from SpineHMRFLib.logic import SpineHMRFLogic
from SpineHMRFLib.tools import SpineHMRFTools


class SpineHMRFPanel(ModulePanel[SpineHMRFLogic]):
    colours: ClassVar = {
        "Region for the HU": REGION.colour,
        "Heights of the chosen vertebra": markups.LINE_COLOUR,
    }
    tools: SpineHMRFTools

    def add_inputs(self, form: Any) -> None:
        self.volume = self.add_node_field(form, "CT:", "ct", "A CT that takes in any part of the spine.")

    def make_tools(self, form: Any) -> SpineHMRFTools:
        return SpineHMRFTools(form, self.logic, lambda: self.results.result)

    def tables_of(self, result: Any) -> list[Table]:
        """The heights and volumes get a table of their own, or the HU would be out of sight."""
        if not result.measurements.vertebrae:
            return result.tables()
        whole, *others = result.tables()
        sizes = [name for name in whole.columns if name.endswith(("(mm)", "(mL)"))]
        rest = [name for name in whole.columns if name not in sizes]
        return [
            Table(whole.title, rest, _cells(whole, rest), whole.text_columns),
            Table("Heights and volume", [rest[0], *sizes], _cells(whole, [rest[0], *sizes])),
            *others,
        ]

    def add_settings(self, form: Any) -> None:
        methods = {DEFAULT_METHOD: METHOD_TITLES[DEFAULT_METHOD]} | METHOD_TITLES
        self.method = controls.choice(methods, "How the field estimates its classes.")
        form.addRow("Estimator:", self.method)
        self.prior = controls.check_box(
            "Use the network as the prior",
            "Without it, the published method outlines all bone, and names no vertebra.",
            checked=True,
        )
        form.addRow(self.prior)
        tip = "Without the prior, only what lies in this ROI is segmented. Optional."
        self.box = self.add_node_field(form, "Box:", "box", tip, "vtkMRMLMarkupsROINode")
        self.box.selector.setEnabled(False)
        self.prior.connect("toggled(bool)", lambda on: self.box.selector.setEnabled(not on))

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"method": self.method.currentData, "prior": self.prior.checked}

    def start(self) -> Job:
        box = None if self.prior.checked else self.box.node
        return self.logic.start(self.volume.node, box=box, **self.settings())

    def on_scene_changed(self) -> None:
        self.choose_newest_volume(self.volume)

    def on_row_clicked(self, table: int, row: int) -> None:
        result = self.results.result
        name = self.tables_of(result)[table].rows[row][0]
        body = next((each.body for each in result.measurements.vertebrae if each.level == name), None)
        self.tools.choose(name)
        views.jump_to(body.centre_ras if body else result.masks[name].centre_ras)


def _cells(table: Table, columns: list[str]) -> list[list[str]]:
    return [[row[table.columns.index(name)] for name in columns] for row in table.rows]
