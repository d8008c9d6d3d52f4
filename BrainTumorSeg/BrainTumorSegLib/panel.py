"""The panel of BrainTumorSeg."""

from typing import Any, ClassVar

import numpy as np

from BrainTumorSegLib.followup_section import FollowUpSection
from BrainTumorSegLib.inputs import by_sequence, newest_study
from BrainTumorSegLib.logic import BrainTumorSegLogic
from BrainTumorSegLib.tools import BrainTumorSegTools
from neurospine import brain
from NeuroSpineLib.panel import ModulePanel
from NeuroSpineLib.scene import markups, views
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.worker.client import Job

_TITLES = {"t1c": "T1c (contrast)"}
_TIPS = {
    "t1": "T1 before contrast. Optional.",
    "t1c": "T1 after contrast. The tumour core and the enhancing tumour need it.",
    "t2": "The whole tumour needs T2 or FLAIR.",
    "flair": "The whole tumour needs T2 or FLAIR.",
}
_SWITCHES = {
    "thorough": ("Thorough (slower)", "Averages four passes, and looks further for small foci."),
    "align": ("Align the sequences", "Corrects movement between them. Those in place are left alone."),
    "bias_correction": ("Remove the bias field (N4)", "Slower. For scans with strong shading."),
}


class BrainTumorSegPanel(ModulePanel[BrainTumorSegLogic]):
    colours: ClassVar = {
        "WT: whole tumour, with oedema": brain.REGIONS["WT"].colour,
        "TC: tumour core, with necrosis": brain.REGIONS["TC"].colour,
        "ET: enhancing tumour": brain.REGIONS["ET"].colour,
        "Diameters: drag an end to correct": markups.LINE_COLOUR,
    }

    def add_inputs(self, form: Any) -> None:
        self._study: dict[Any, str] = {}
        self.sequences = {
            sequence: self.add_node_field(form, f"{_TITLES.get(sequence, title)}:", sequence, _TIPS[sequence])
            for sequence, title in brain.SEQUENCES.items()
        }

    def make_tools(self, form: Any) -> BrainTumorSegTools:
        return BrainTumorSegTools(form, self.logic, super().settings)

    def add_sections(self, layout: Any) -> None:
        self.follow_up = FollowUpSection(layout, self.logic)
        self.parts.append(self.follow_up)

    def start(self) -> Job:
        volumes = {sequence: field.node for sequence, field in self.sequences.items()}
        return self.logic.start(**volumes, **self.settings())

    def add_settings(self, form: Any) -> None:
        self.switches = {option: controls.check_box(*words) for option, words in _SWITCHES.items()}
        for box in self.switches.values():
            form.addRow(box)
        self.switches["align"].checked = True

    def settings(self) -> dict[str, Any]:
        return super().settings() | {option: box.checked for option, box in self.switches.items()}

    def on_scene_changed(self) -> None:
        """Fill the selectors. A new study takes all four; otherwise the user's choices stay."""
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
