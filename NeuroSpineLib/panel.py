"""The panel that every module has: inputs, Apply, the result, evaluation, batches and rare settings."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Generic, Protocol

import slicer

from neurospine.reports import Table
from NeuroSpineLib import background
from NeuroSpineLib.module import DISCLAIMER
from NeuroSpineLib.scene import views, volumes
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.widgets.batch_section import BatchSection
from NeuroSpineLib.widgets.evaluation_section import EvaluationSection
from NeuroSpineLib.widgets.job_bar import JobBar
from NeuroSpineLib.widgets.network_settings import NetworkSettings
from NeuroSpineLib.widgets.node_field import NodeField
from NeuroSpineLib.widgets.result_section import ResultSection
from NeuroSpineLib.widgets.tools import Logic, ResultTools
from NeuroSpineLib.worker.client import Job


class Part(Protocol):
    """Something in a panel that follows the scene."""

    def refresh(self) -> None: ...
    def cleanup(self) -> None: ...


class ModulePanel(slicer.util.VTKObservationMixin, ABC, Generic[Logic]):
    """A subclass adds its inputs and tools, and starts its task. The other hooks are optional."""

    apply_text: ClassVar[str] = "Apply"
    colours: ClassVar[Mapping[str, str]]
    """The key to the views: what is drawn, and its colour as "#rrggbb"."""

    def __init__(self, layout: Any, logic: Logic) -> None:
        slicer.util.VTKObservationMixin.__init__(self)
        self.logic = logic
        self.parts: list[Part] = []
        self._scans: list[Any] = []
        self._in_editor: Any = None
        self.scene_was_opened = True
        """True in the first `on_scene_changed` for a scene, whose saved choices are then to be kept."""
        self._refreshing = controls.Soon(self._refresh)

        form = controls.section(layout, "Inputs")
        _, inputs = controls.group(form)
        self.apply_button = controls.button(self.apply_text, "Segment and measure.", self.apply)
        form.addRow(self.apply_button)
        self.job_bar = JobBar(form, [self.apply_button])
        self.device_label = controls.label()
        form.addRow(self.device_label)
        self.main_button = self.apply_button
        self.add_inputs(inputs)
        self.main_button.styleSheet = "font-weight: bold;"
        self.results = ResultSection(
            layout, logic, self.colours, self.tables_of, self.on_row_clicked, self._refreshing.ask
        )
        self.tools = self.make_tools(self.results.tools)
        self.evaluation = EvaluationSection(layout, logic)
        self.parts += [self.results, self.tools, self.evaluation]
        self.add_sections(layout)
        self.batch = BatchSection(layout, logic, self.settings)
        self._add_advanced(controls.section(layout, "Advanced", collapsed=True))
        layout.addStretch(1)
        layout.addWidget(controls.label(DISCLAIMER))

        scene = slicer.mrmlScene
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
            self.addObserver(scene, event, self._refreshing.ask)
        self.addObserver(scene, scene.EndCloseEvent, self._on_scene_closed)
        self.addObserver(scene, scene.EndImportEvent, self._on_scene_opened)
        self._refreshing.ask()

    @abstractmethod
    def add_inputs(self, form: Any) -> None:
        """Add the rows above Apply."""

    @abstractmethod
    def start(self) -> Job:
        """Start the logic on what the panel shows, or raise InputError."""

    @abstractmethod
    def make_tools(self, form: Any) -> ResultTools[Logic]:
        """Add the controls under the result's tables."""

    def tables_of(self, result: Any) -> Sequence[Table]:
        """What the panel shows of a result. It is narrow, so a wide table may be split."""
        return result.tables()

    def add_sections(self, layout: Any) -> None:
        """Add folded sections under Evaluation, and list them in `parts`."""

    def add_settings(self, form: Any) -> None:
        """Add rows to Advanced."""

    def on_scene_changed(self) -> None:
        """Called soon after nodes come or go, a scene is opened or closed, or the result changes."""

    def on_row_clicked(self, table: int, row: int) -> None:
        """A row of the result's tables was clicked."""

    def add_node_field(
        self,
        form: Any,
        title: str,
        role: str,
        tip: str,
        node_type: str = "vtkMRMLScalarVolumeNode",
        on_chosen: Callable[[], object] | None = None,
    ) -> NodeField:
        """Add a selector whose choice is saved with the scene."""
        field = NodeField(
            controls.node_selector([node_type], tip), self.logic.getParameterNode, role, on_chosen
        )
        form.addRow(title, field.selector)
        self.parts.append(field)
        return field

    def choose_newest_volume(self, field: NodeField) -> bool:
        """For `on_scene_changed`: choose a scan that has just been loaded, and say whether there was one."""
        known, self._scans = self._scans, volumes.scans_in_scene()
        arrived = [volume for volume in self._scans if volume not in known]
        if not arrived or (field.node and self.scene_was_opened):
            return False
        field.node = arrived[-1]
        return True

    def settings(self) -> dict[str, Any]:
        """The options for the engine's `segment` that hold for any scan. A batch uses them too."""
        return self.networks.options()

    def apply(self) -> None:
        self.job_bar.run(self.start, self._on_finished)

    def enter(self) -> None:
        self._refreshing.ask()
        self.networks.warm_up()

    def exit(self) -> None:
        """Work goes on, and edits in the Segment Editor are still measured."""
        self.tools.stop_placing()

    def cleanup(self) -> None:
        """Slicer quits, or reloads the module. Jobs end now, while the widgets that follow them exist."""
        background.worker().stop()
        background.batch_worker().stop()
        self._refreshing.forget()
        self.removeObservers()
        for part in self.parts:
            part.cleanup()

    def _add_advanced(self, form: Any) -> None:
        self.networks = NetworkSettings(form, self.logic.models, self.device_label)
        self.add_settings(form)
        self.sample_button = controls.button(
            "Load the phantom", "Add a generated scan to try this module on.", self.logic.load_sample
        )
        form.addRow(self.sample_button)

    def _refresh(self) -> None:
        if slicer.mrmlScene.IsBatchProcessing():
            return
        self._watch_references(self.logic.getParameterNode())
        self._follow_segment_editor()
        for part in self.parts:
            part.refresh()
        self.on_scene_changed()
        self.scene_was_opened = False

    def _watch_references(self, node: Any) -> None:
        for event in (node.ReferenceAddedEvent, node.ReferenceModifiedEvent):
            if not self.hasObserver(node, event, self._refreshing.ask):
                self.addObserver(node, event, self._refreshing.ask)

    def _follow_segment_editor(self) -> None:
        """A result can reach the editor without the Edit button. The mode is set once, as it arrives."""
        if settings := views.segment_editor_settings():
            self._watch_references(settings)
            before, self._in_editor = self._in_editor, settings.GetSegmentationNode()
            if self._in_editor is not before and self.logic.made(self._in_editor):
                views.allow_overlap(settings, self.logic.segments_overlap)

    def _on_scene_closed(self, *_: object) -> None:
        self.job_bar.say("")

    def _on_scene_opened(self, *_: object) -> None:
        self.scene_was_opened = True

    def _on_finished(self, _segmentation: Any) -> None:
        if self.results.result:  # The run may have installed the packages, or left a failing card.
            self.networks.show_device(self.results.result.provenance.device)
