"""The controls for the selected result's necks. The planes themselves are dragged in the views."""

from typing import Any

from AneurysmSegLib.logic import AneurysmSegLogic
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.widgets.tools import ResultTools


class AneurysmSegTools(ResultTools[AneurysmSegLogic]):
    def __init__(self, form: Any, logic: AneurysmSegLogic) -> None:
        super().__init__(form, logic)
        self.form.addRow(
            controls.label("Click a row to see the neck in profile. Drag or tilt its plane to correct it.")
        )
        self.reset_button = controls.button(
            "Reset necks", "Put the planes back where they were found.", logic.reset_necks
        )
        self.form.addRow(self.reset_button)
