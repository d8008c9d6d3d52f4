"""The Slicer module for gliomas on MRI."""

import sys
from pathlib import Path
from typing import Any

from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleTest

# The shared packages lie beside this file once installed, and one folder up in a checkout.
_FOLDER = Path(__file__).resolve().parent
sys.path.insert(0, str(_FOLDER if (_FOLDER / "NeuroSpineLib").is_dir() else _FOLDER.parent))

from NeuroSpineLib.module import ModuleWidget, describe, self_test  # noqa: E402


class BrainTumorSeg(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        describe(
            self,
            title="Brain Tumor Segmentation",
            summary="Outlines a glioma on MRI, and measures its volumes and RANO diameters. "
            "Load the sequences, check that each is in its place, and press Apply.",
            sample_name="Glioma phantom",
        )


class BrainTumorSegWidget(ModuleWidget):
    def make_panel(self) -> Any:
        from BrainTumorSegLib.logic import BrainTumorSegLogic
        from BrainTumorSegLib.panel import BrainTumorSegPanel

        return BrainTumorSegPanel(self.layout, BrainTumorSegLogic())


class BrainTumorSegTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        with self_test("BrainTumorSeg") as (logic, sample):
            masks = logic.result(logic.segment(**sample)).masks
            assert masks["WT"].volume_ml > masks["TC"].volume_ml > masks["ET"].volume_ml > 1, masks
        self.delayDisplay("The phantom's tumour was found and measured.")
