"""The selected result: its measurements and notes, which follow every edit, and what can be done with it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import qt
import slicer

from neurospine.errors import InputError
from neurospine.reports import Table
from neurospine.results import Result
from NeuroSpineLib.logic import RESULT_ROLE, ModuleLogic
from NeuroSpineLib.scene.dicom import is_from_database
from NeuroSpineLib.scene.result_nodes import MODULE_ATTRIBUTE, ResultNodes
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.widgets.exporter import Exporter
from NeuroSpineLib.widgets.node_field import NodeField
from NeuroSpineLib.widgets.tables import Tables
from NeuroSpineLib.worker.client import Job

_MEASURE_AFTER_MS = 50
_SEGMENTATION_EVENTS = (
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentAdded,
    slicer.vtkSegmentation.SegmentRemoved,
    slicer.vtkSegmentation.SegmentModified,
    slicer.vtkMRMLTransformableNode.TransformModifiedEvent,
    slicer.vtkMRMLNode.ReferenceRemovedEvent,
)
_MARKUP_EVENTS = (slicer.vtkMRMLMarkupsNode.PointModifiedEvent, slicer.vtkMRMLMarkupsNode.PointRemovedEvent)


class ResultSection(slicer.util.VTKObservationMixin):
    """`tools` is a form for the module's own controls. It shows, with the rest, while there is a result."""

    def __init__(
        self,
        layout: Any,
        logic: ModuleLogic[Any],
        colours: Mapping[str, str],
        tables_of: Callable[[Any], Sequence[Table]],
        on_row: Callable[[int, int], object],
        on_shown: Callable[[], object],
    ) -> None:
        slicer.util.VTKObservationMixin.__init__(self)
        self.result: Any = None
        self._logic, self._tables_of, self._on_shown = logic, tables_of, on_shown
        self._watched: Any = None
        self._measuring = controls.Soon(self._measure, _MEASURE_AFTER_MS)
        logic.on_drawn = self._on_drawn

        form = controls.section(layout, "Result")
        selector = controls.node_selector(
            ["vtkMRMLSegmentationNode"], "Each run adds a result.", (MODULE_ATTRIBUTE, logic.moduleName)
        )
        selector.renameEnabled = True
        self.field = NodeField(selector, logic.getParameterNode, RESULT_ROLE, self._on_chosen)
        form.addRow("Segmentation:", selector)
        self.headline = controls.label()
        form.addRow(self.headline)
        self._body, body = controls.group(form)
        self.key = controls.colour_key(colours)
        body.addRow(self.key)
        self.tables = Tables(body, on_row)
        self.notes = controls.label()
        body.addRow(self.notes)
        _, self.tools = controls.group(body)
        self._add_actions(body)
        self._display(None)

    def _add_actions(self, form: Any) -> None:
        self.case_label = qt.QLineEdit()
        self.case_label.placeholderText = "Optional; heads the exported report"
        self.case_label.connect("textEdited(QString)", lambda text: self._logic.nodes().store("label", text))
        form.addRow("Case label:", self.case_label)
        self.show_button = controls.button("Show", "Point the views at this result.", self._show_in_views)
        self.edit_button = controls.button("Edit", "Correct it in the Segment Editor.", self._logic.edit)
        self.dicom = controls.check_box(
            "Export DICOM SEG and SR too (these name the patient)",
            "For the archive. This needs a scan that was loaded through the DICOM module.",
        )
        form.addRow(self.dicom)
        tip = "Save the segmentation, the measurements and a report, as they are now."
        buttons = [self.show_button, self.edit_button]
        self.exporter = Exporter(form, buttons, tip, self._export_name, self._start_export)

    def refresh(self) -> None:
        """Follow a change of the selected result."""
        self.field.refresh()
        if self.field.node is not self._watched:
            self._measure()

    def cleanup(self) -> None:
        self._measuring.forget()
        self.removeObservers()
        self.field.cleanup()

    def _on_chosen(self) -> None:
        self._logic.select(self.field.node)
        self._measure()
        self._show_in_views()

    def _show_in_views(self) -> None:
        if self.result:
            self._logic.select(self.field.node)
            self._logic.show(self.field.node, self.result)

    def _measure(self) -> None:
        if slicer.mrmlScene.IsBatchProcessing():
            self._measuring.ask()
            return
        self._watch(self.field.node)
        try:
            if self.field.node:
                self._logic.update()
            else:
                self._display(None)
        except Exception as error:
            self._display(None)  # figures from before the edit must not stay
            controls.say(self.headline, str(error))
            if not isinstance(error, InputError):
                raise

    def _on_drawn(self, nodes: ResultNodes, result: Result[Any]) -> None:
        if nodes.segmentation is self.field.node:
            self.field.refresh()
            self._watch(nodes.segmentation)
            self._measuring.forget()
            self._display(result)

    def _watch(self, segmentation: Any) -> None:
        if segmentation is not self._watched:
            self.case_label.text = ResultNodes(segmentation).stored("label", "") if segmentation else ""
            self.exporter.clear()
            self.dicom.enabled = is_from_database(segmentation and ResultNodes(segmentation).volume())
            self.dicom.checked = self.dicom.checked and self.dicom.enabled
        self._watched = segmentation
        self.removeObservers()
        if segmentation is None:
            return
        for event in _SEGMENTATION_EVENTS:
            self.addObserver(segmentation, event, self._measuring.ask)
        for part in ResultNodes(segmentation).parts().values():
            if part.IsA("vtkMRMLMarkupsNode"):
                # A plane that is tilted moves no point.
                for event in (*_MARKUP_EVENTS, "ModifiedEvent"):
                    self.addObserver(part, event, self._measuring.ask)

    def _display(self, result: Result[Any] | None) -> None:
        self.result = result
        self._body.setVisible(result is not None)
        controls.say(self.headline, result.headline() if result else "")
        self.tables.show(self._tables_of(result) if result else [])
        controls.say(self.notes, "\n".join(f"• {note}" for note in result.notes) if result else "")
        self._on_shown()

    def _export_name(self) -> str:
        return self.case_label.text.strip() or self.field.node.GetName()

    def _start_export(self, folder: Path) -> Job:
        label, dicom = self.case_label.text.strip(), self.dicom.checked
        return self._logic.start_export(self.field.node, folder, label=label, dicom=dicom)
