"""Scores of any result against a reference, and where the two disagree."""

from typing import Any

import slicer

from neurospine.evaluation import CONVENTIONS, Evaluation
from neurospine.evaluation.conventions import GLIOMA_CONVENTIONS
from NeuroSpineLib.logic import ModuleLogic
from NeuroSpineLib.scene import comparison
from NeuroSpineLib.scene.result_nodes import ResultNodes
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.widgets.job_bar import JobBar
from NeuroSpineLib.widgets.node_field import NodeField
from NeuroSpineLib.widgets.tables import Tables

_CONVENTION_TITLES = {
    "auto": "Automatic",
    "brats": "BraTS, year told from the values",
    "labels": "Each label by itself",
    "binary": "All labels as one",
    **{name: str(convention) for name, convention in GLIOMA_CONVENTIONS.items()},
}
_CHANGE_EVENTS = (
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentRemoved,
    slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent,
    slicer.vtkMRMLTransformableNode.TransformModifiedEvent,
)


class EvaluationSection(slicer.util.VTKObservationMixin):
    def __init__(self, layout: Any, logic: ModuleLogic[Any]) -> None:
        slicer.util.VTKObservationMixin.__init__(self)
        self._logic = logic
        self._selected: Any = None
        self._hidden: list[Any] = []
        self._compared: tuple[Any, Any] | None = None
        self._evaluation: Evaluation | None = None
        self._outdating = controls.Soon(self._on_outdated)

        form = controls.section(layout, "Evaluation", collapsed=True)
        self.result = self._add_field(form, "Result", "The segmentation or label map to score.")
        self.reference = self._add_field(form, "Reference", "The segmentation or label map taken as true.")
        self.convention = controls.choice(
            {name: _CONVENTION_TITLES.get(name, name) for name in CONVENTIONS}, "What the label values mean."
        )
        form.addRow("Labels:", self.convention)
        self.button = controls.button("Evaluate", "Compare the two, segment by segment.", self._evaluate)
        form.addRow(self.button)
        self.job_bar = JobBar(form, [self.button])
        self._body, body = controls.group(form)
        self.tables = Tables(body, self._on_row)
        self.overlay = controls.check_box("Show where they disagree", "Untick it to see the outlines again.")
        self.overlay.connect("toggled(bool)", self._on_overlay_toggled)
        body.addRow(self.overlay)
        body.addRow(controls.colour_key(comparison.COLOURS))
        self.notes = controls.label()
        body.addRow(self.notes)
        self._body.setVisible(False)

    def refresh(self) -> None:
        """Offer the module's newest result, and drop scores that are of other nodes than those chosen."""
        if self._logic.selected is not self._selected:
            self._selected = self._logic.selected
            self._hidden = []  # selecting has settled which results are shown
            self.result.node = self._selected or self.result.node
        self.result.refresh()
        self.reference.refresh()
        if self._compared not in (None, (self.result.node, self.reference.node)):
            self._clear()

    def cleanup(self) -> None:
        self._outdating.forget()
        for observer in (self, self.result, self.reference):
            observer.removeObservers()

    def _add_field(self, form: Any, title: str, tip: str) -> NodeField:
        selector = controls.node_selector(comparison.NODE_TYPES, tip)
        form.addRow(f"{title}:", selector)
        return NodeField(selector, self._logic.getParameterNode, f"Evaluated{title}", self.refresh)

    def _evaluate(self) -> None:
        self._clear()
        compared = self._compared = self.result.node, self.reference.node
        for node in set(filter(None, compared)):
            for event in _CHANGE_EVENTS:
                self.addObserver(node, event, self._outdating.ask)
        convention = self.convention.currentData
        self.job_bar.run(
            lambda: self._logic.start_evaluation(*compared, convention=convention), self._display
        )

    def _display(self, evaluation: Evaluation) -> None:
        self._evaluation = evaluation
        self.tables.show(evaluation.tables())
        self.notes.text = "\n".join(
            ["Click a row to see its segment.", *(f"• {note}" for note in evaluation.notes)]
        )
        self.overlay.checked = True
        self._body.setVisible(True)

    def _clear(self) -> None:
        self.job_bar.cancel()
        self.job_bar.say("")
        self.removeObservers()
        self._outdating.forget()
        self._compared = self._evaluation = None
        self.overlay.checked = False
        self._body.setVisible(False)

    def _on_outdated(self) -> None:
        had_scores = self._evaluation or (self.job_bar.job and self.job_bar.job.running)
        self._clear()
        if had_scores:
            self.job_bar.say("One of the two has changed. Press Evaluate again.")

    def _on_overlay_toggled(self, visible: bool) -> None:
        """The two outlines would cover a thin disagreement, so they make way for it."""
        if self._logic.disagreement:
            self._logic.disagreement.SetDisplayVisibility(visible)
        if visible:
            outlined = [node for node in self._compared or () if node.IsA("vtkMRMLSegmentationNode")]
            self._hidden = [node for node in outlined if node.GetDisplayVisibility()]
        for node in filter(slicer.mrmlScene.IsNodePresent, self._hidden):
            ResultNodes(node).set_visible(not visible)
        if not visible:
            self._hidden = []

    def _on_row(self, table: int, row: int) -> None:
        if self._evaluation and self._logic.disagreement and self._evaluation.tables()[table].text_columns:
            self.overlay.checked = True
            comparison.show_disagreement(self._logic.disagreement, self._evaluation, row)
