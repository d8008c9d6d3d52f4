"""The panel of SpineHMRF."""

from typing import Any

import qt

from neurospine.classic.hmrf import DEFAULT_METHOD, METHOD_TITLES
from NeuroSpineLib.panel import ModulePanel
from NeuroSpineLib.scene import views
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.worker.client import Job
from SpineHMRFLib.logic import SpineHMRFLogic
from SpineHMRFLib.naming import NamingTool


class SpineHMRFPanel(ModulePanel[SpineHMRFLogic]):
    def add_inputs(self, form: Any) -> None:
        self.volume = self.add_node_field(form, "CT:", "ct", "A CT that takes in any part of the spine.")

    def add_result_tools(self, form: Any) -> None:
        self.naming = NamingTool(form, self.logic, lambda: self.results.result)

    def add_settings(self, form: Any) -> None:
        methods = {DEFAULT_METHOD: METHOD_TITLES[DEFAULT_METHOD]} | METHOD_TITLES
        self.method = controls.choice(methods, "How the field estimates its classes.")
        form.addRow("Estimator:", self.method)
        self.prior = qt.QCheckBox("Use the network as the prior")
        self.prior.toolTip = "Without it, the published method outlines all bone, and names no vertebra."
        self.prior.checked = True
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

    def exit(self) -> None:
        self.naming.place.stop()

    def cleanup(self) -> None:
        self.naming.cleanup()
        super().cleanup()

    def on_scene_changed(self) -> None:
        self.naming.refresh()
        self.choose_newest_volume(self.volume)

    def on_row_clicked(self, table: int, row: int) -> None:
        result = self.results.result
        name = result.tables()[table].rows[row][0]
        body = next((each.body for each in result.measurements.vertebrae if each.level == name), None)
        self.naming.choose(name)
        views.jump_to(body.centre_ras if body else result.masks[name].centre_ras)
