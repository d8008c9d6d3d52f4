"""The Slicer module for vertebrae on CT."""

import sys
from pathlib import Path
from typing import Any

from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleTest

# The shared packages lie beside this file once installed, and one folder up in a checkout.
_FOLDER = Path(__file__).resolve().parent
sys.path.insert(0, str(_FOLDER if (_FOLDER / "NeuroSpineLib").is_dir() else _FOLDER.parent))

from NeuroSpineLib.module import ModuleWidget, describe, self_test  # noqa: E402


class SpineHMRF(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        describe(
            self,
            title="Spine Segmentation (HMRF)",
            summary="Outlines and names each vertebra on CT, and measures its heights and trabecular "
            "attenuation. Load the CT and press Apply. To renumber, click a vertebra and choose its level.",
            sample_name="Spine phantom",
        )


class SpineHMRFWidget(ModuleWidget):
    def make_panel(self) -> Any:
        from SpineHMRFLib.logic import SpineHMRFLogic
        from SpineHMRFLib.panel import SpineHMRFPanel

        return SpineHMRFPanel(self.layout, SpineHMRFLogic())


class SpineHMRFTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        with self_test("SpineHMRF") as (logic, sample):
            vertebrae = logic.result(logic.segment(**sample)).measurements.vertebrae
            assert [each.level for each in vertebrae if each.genant_grade] == ["L2"], vertebrae
        self.delayDisplay("The phantom's vertebrae were named, and its wedge was measured.")
