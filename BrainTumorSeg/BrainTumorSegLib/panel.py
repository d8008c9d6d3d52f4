"""The panel of BrainTumorSeg."""

from typing import Any

import numpy as np
import qt

from BrainTumorSegLib.correction_tools import CorrectionTools
from BrainTumorSegLib.followup_section import FollowUpSection
from BrainTumorSegLib.logic import BrainTumorSegLogic
from BrainTumorSegLib.studies import by_sequence, newest_study
from neurospine import brain
from NeuroSpineLib.panel import ModulePanel
from NeuroSpineLib.scene import views
from NeuroSpineLib.worker.client import Job

_TIPS = {
    "t1": "T1 before contrast. Optional.",
    "t1c": "T1 after contrast. The tumour core and the enhancing tumour need it.",
    "t2": "The whole tumour needs T2 or FLAIR.",
    "flair": "The whole tumour needs T2 or FLAIR.",
}
_SWITCHES = {
    "thorough": ("Thorough", "Slower. Averages four mirrored passes of the network."),
    "align": ("Align the sequences", "Corrects movement between them. Those in place are left alone."),
    "bias_correction": ("Remove the bias field (N4)", "Slower. For scans with strong shading."),
}


class BrainTumorSegPanel(ModulePanel[BrainTumorSegLogic]):
    def add_inputs(self, form: Any) -> None:
        self._study: dict[Any, str] = {}
        self.sequences = {
            sequence: self.add_node_field(form, f"{title}:", sequence, _TIPS[sequence])
            for sequence, title in brain.SEQUENCES.items()
        }

    def add_result_tools(self, form: Any) -> None:
        self.corrections = CorrectionTools(form, self.logic, super().settings)

    def add_sections(self, layout: Any) -> None:
        self.follow_up = FollowUpSection(layout, self.logic)

    def cleanup(self) -> None:
        self.corrections.cleanup()
        self.follow_up.cleanup()
        super().cleanup()

    def start(self) -> Job:
        volumes = {sequence: field.node for sequence, field in self.sequences.items()}
        return self.logic.start(**volumes, **self.settings())

    def add_settings(self, form: Any) -> None:
        self.switches = {option: qt.QCheckBox(text) for option, (text, _) in _SWITCHES.items()}
        for option, box in self.switches.items():
            box.toolTip = _SWITCHES[option][1]
            form.addRow(box)
        self.switches["align"].checked = True

    def settings(self) -> dict[str, Any]:
        return super().settings() | {option: box.checked for option, box in self.switches.items()}

    def on_scene_changed(self) -> None:
        """Fill the selectors. A new study takes all four; otherwise the user's choices stay."""
        self.corrections.refresh()
        self.follow_up.refresh()
        known, self._study = self._study, newest_study()
        arrived = {key: volume for key, volume in by_sequence(self._study).items() if volume not in known}
        chosen = {field.node for field in self.sequences.values()} - {None}
        if not arrived or (chosen and self.scene_was_opened):
            return
        is_new_study = not self._study.keys() & (known.keys() | chosen)
        for sequence, field in self.sequences.items():
            if is_new_study or (field.node is None and arrived.get(sequence) not in chosen):
                field.node = arrived.get(sequence)

    def on_row_clicked(self, table: int, row: int) -> None:
        measurements = self.results.result.measurements
        places = [
            [lesion.centre_ras for lesion in measurements.lesions],
            [np.mean(pair.longest_ends_ras, 0) for pair in measurements.diameters],
        ][table]
        if row < len(places):  # the last rows are totals
            views.jump_to(places[row])
