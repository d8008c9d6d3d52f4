"""The change between two of the scene's results. It is withdrawn as soon as either is edited."""

from pathlib import Path
from typing import Any

import slicer

from BrainTumorSegLib.logic import BrainTumorSegLogic
from neurospine.brain.followup import Comparison
from neurospine.brain.followup.growth import CHANGE_KINDS
from NeuroSpineLib.scene import views
from NeuroSpineLib.scene.result_nodes import MODULE_ATTRIBUTE, ResultNodes
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.widgets.exporter import Exporter
from NeuroSpineLib.widgets.job_bar import JobBar
from NeuroSpineLib.widgets.node_field import NodeField
from NeuroSpineLib.widgets.tables import Tables
from NeuroSpineLib.worker.client import Job

_EDIT_EVENTS = (
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentRemoved,
    slicer.vtkMRMLTransformableNode.TransformModifiedEvent,
)
_COLOURS = {kind.title: kind.colour for kinds in CHANGE_KINDS.values() for kind in kinds}


class FollowUpSection(slicer.util.VTKObservationMixin):
    def __init__(self, layout: Any, logic: BrainTumorSegLogic) -> None:
        slicer.util.VTKObservationMixin.__init__(self)
        self._logic = logic
        self._started: tuple[Any, ...] = ()
        self._selected: Any = None
        self.comparison: Comparison | None = None
        self._outdating = controls.Soon(self._on_edited)

        form = controls.section(layout, "Follow-up", collapsed=True)
        self.baseline = self._add_field(form, "Baseline", "The result of the earlier study.")
        self.followup = self._add_field(form, "Follow-up", "The result of the later study.")
        self.same_patient = controls.check_box(
            "One patient, under two names and IDs",
            "Otherwise DICOM studies of different patients are refused.",
        )
        form.addRow(self.same_patient)
        self.button = controls.button("Compare", "Align the dates and match their lesions.", self._compare)
        tip = "Save the comparison and its report."
        self.exporter = Exporter(form, [self.button], tip, lambda: "Follow-up", self._start_export)
        self.job_bar = JobBar(form, [self.button])
        self.headline = controls.label()
        form.addRow(self.headline)
        self.key = controls.colour_key(_COLOURS)
        form.addRow(self.key)
        self.tables = Tables(form, self._on_row)
        self.notes = controls.label()
        form.addRow(self.notes)
        self._display(None)

    def refresh(self) -> None:
        """Drop figures that are of other results than those chosen, and watch those that are shown."""
        self.baseline.refresh()
        self.followup.refresh()
        if self._started not in ((), self._dates):
            self._withdraw()
        if self._logic.selected is not self._selected:  # The map fits only the follow-up's scan.
            self._selected = self._logic.selected
            if change := self._logic.follow_up.change:
                change.SetDisplayVisibility(self._selected is self.followup.node)
        self.removeObservers()
        for segmentation in {*self._started, *self._logic.follow_up.compared} - {None}:
            for event in _EDIT_EVENTS:
                self.addObserver(segmentation, event, self._outdating.ask)
            for part in ResultNodes(segmentation).parts().values():
                if part.IsA("vtkMRMLMarkupsNode"):
                    self.addObserver(part, part.PointEndInteractionEvent, self._outdating.ask)

    def cleanup(self) -> None:
        self._outdating.forget()
        for observer in (self, self.baseline, self.followup):
            observer.removeObservers()

    @property
    def _dates(self) -> tuple[Any, Any]:
        return self.baseline.node, self.followup.node

    def _add_field(self, form: Any, title: str, tip: str) -> NodeField:
        attribute = MODULE_ATTRIBUTE, self._logic.moduleName
        selector = controls.node_selector(["vtkMRMLSegmentationNode"], tip, attribute)
        form.addRow(f"{title}:", selector)
        return NodeField(selector, self._logic.getParameterNode, title.replace("-", ""), self.refresh)

    def _compare(self) -> None:
        self._withdraw()
        self._started = self._dates
        self.refresh()
        same = self.same_patient.checked
        self.job_bar.run(lambda: self._logic.follow_up.start(*self._dates, same_patient=same), self._display)

    def _display(self, comparison: Comparison | None) -> None:
        self.comparison = comparison
        controls.say(self.headline, comparison.headline() if comparison else "")
        self.tables.show(comparison.tables() if comparison else [])
        self.key.setVisible(comparison is not None)
        controls.say(self.notes, "\n".join(f"• {note}" for note in comparison.notes) if comparison else "")

    def _withdraw(self) -> None:
        self._started = ()
        self._outdating.forget()
        self.job_bar.cancel()
        self.job_bar.say("")
        self.exporter.clear()
        self._logic.follow_up.discard()
        self._display(None)

    def _on_edited(self) -> None:
        if self._started or self._logic.follow_up.change:
            self._withdraw()
            self.job_bar.say("One of the two has changed. Press Compare again.")

    def _on_row(self, table: int, row: int) -> None:
        if self.comparison and self.comparison.tables()[table].title == "Lesions":
            views.jump_to(self.comparison.measurements.lesions[row].centre_ras)

    def _start_export(self, folder: Path) -> Job:
        later = self.followup.node
        label = ResultNodes(later).stored("label", "").strip() if later else ""
        same = self.same_patient.checked
        return self._logic.follow_up.start_export(*self._dates, folder, same_patient=same, label=label)
