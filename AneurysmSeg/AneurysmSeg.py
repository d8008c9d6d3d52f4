"""The Slicer module for aneurysms on angiograms."""

import sys
from pathlib import Path
from typing import Any

from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleTest

# The shared packages lie beside this file once installed, and one folder up in a checkout.
_FOLDER = Path(__file__).resolve().parent
sys.path.insert(0, str(_FOLDER if (_FOLDER / "NeuroSpineLib").is_dir() else _FOLDER.parent))

from NeuroSpineLib.module import ModuleWidget, describe, self_test  # noqa: E402


class AneurysmSeg(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        describe(
            self,
            title="Aneurysm Segmentation",
            summary="Outlines an aneurysm on a rotational angiogram, CTA or MRA, and measures its size, neck "
            "and shape. Load the scan, press Place, and click inside the sac.",
            sample_name="Aneurysm phantom",
        )


class AneurysmSegWidget(ModuleWidget):
    def make_panel(self) -> Any:
        from AneurysmSegLib.logic import AneurysmSegLogic
        from AneurysmSegLib.panel import AneurysmSegPanel

        return AneurysmSegPanel(self.layout, AneurysmSegLogic())


class AneurysmSegTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        with self_test("AneurysmSeg") as (logic, sample):
            found = logic.result(logic.segment(**sample)).measurements.aneurysms
            assert len(found) == 2, found
            assert all(2 < sac.neck_diameter_mm < sac.max_diameter_mm < 10 for sac in found), found
        self.delayDisplay("The phantom's two aneurysms were found and measured.")
