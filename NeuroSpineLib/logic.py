"""What the modules' logic classes share. It has no widgets, so the console and the panel do the same."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np
import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from neurospine.errors import InputError
from neurospine.evaluation import Evaluation, evaluate
from neurospine.images.boxes import enclosing
from neurospine.results import Result, check_destination
from neurospine.results.dicom import HIGHDICOM
from NeuroSpineLib import background
from NeuroSpineLib.scene import comparison, folders, sources, tables, views, volumes
from NeuroSpineLib.scene.dicom import check_modality, source_series
from NeuroSpineLib.scene.result_nodes import MODULE_ATTRIBUTE, ResultNodes
from NeuroSpineLib.scene.segments import ShownSegment
from NeuroSpineLib.worker import calls
from NeuroSpineLib.worker.client import Job

if TYPE_CHECKING:
    from neurospine.batch import Cohort

TaskResult = TypeVar("TaskResult", bound=Result[Any])

RESULT_ROLE = "Result"
_DISAGREEMENT_ROLE = "Disagreement"
_BATCH_GRACE_S = 10
EXPORT_GRACE_S = 120  # killing an export would leave its unfinished files in the user's folder


class ModuleLogic(ScriptedLoadableModuleLogic, ABC, Generic[TaskResult]):
    """A subclass says how to start its task, and how to measure and draw a result."""

    result_name: ClassVar[str]
    """What the segmentation node is called."""

    task: ClassVar[str]
    """The task's name in the engine."""

    models: ClassVar[Sequence[str]]
    """The shipped networks that the worker loads when the module is opened."""

    open_result: Callable[[Path], TaskResult]
    """The engine's function that reads a result folder as it is now, corrections included."""

    start: Callable[..., Job]
    """Takes nodes and the options of the engine's `segment`, and ends in `submit`."""

    modalities: ClassVar[Sequence[str]] = ()
    """DICOM's codes for the scans that the task takes, if it does not take all."""

    segments_overlap: ClassVar[bool] = False
    """Whether painting one segment in the Segment Editor must leave the others as they are."""

    def __init__(self) -> None:
        ScriptedLoadableModuleLogic.__init__(self)
        self.on_drawn: Callable[[ResultNodes, TaskResult], object] | None = None
        self.on_batch_started: Callable[[Job], object] | None = None

    @abstractmethod
    def load_sample(self) -> dict[str, Any]:
        """Add the task's phantom to the scene. Returns its nodes, as keyword arguments for `segment`."""

    @abstractmethod
    def measure(self, nodes: ResultNodes, shown: list[ShownSegment]) -> TaskResult:
        """Measure what is on screen, without changing the scene.

        `result` adds the run's notes and provenance. Set `provenance.edited` for a corrected markup.
        """

    @abstractmethod
    def draw(self, nodes: ResultNodes, result: TaskResult) -> None:
        """Bring the result's markups up to date. Called after the run and after every edit."""

    def prepare(self, nodes: ResultNodes, result: TaskResult) -> None:
        """Called once for a new or reopened result: store what `measure` needs, and set how it looks."""

    def focus(self, result: TaskResult) -> Any:
        """The point that the slice views go to, or None."""
        return max((mask for mask in result.masks.values() if mask), key=lambda mask: mask.count).centre_ras

    def present_sample(self, sample: dict[str, Any], volume: Any) -> dict[str, Any]:
        """File a sample's nodes in a folder of their own, as one study, and show one of its volumes."""
        folders.add(f"{self.result_name} phantom", sample.values())
        views.show_volume(volume)
        return sample

    def segment(self, *nodes: Any, **arguments: Any) -> Any:
        """Like `start`, but wait, and return the segmentation node."""
        return self.start(*nodes, **arguments).wait()

    def submit(
        self,
        segment: Callable[..., TaskResult],
        inputs: Mapping[str, Any],
        needs: Sequence[str],
        then: Callable[[TaskResult], Any] | None = None,
    ) -> Job:
        """Run a partial of the engine's `segment` in the worker. The job's value is a new segmentation node.

        `inputs` are the volume nodes by role, first the one whose grid the result has. `needs` are installed
        if missing. With `then`, that function takes the result instead, as to add it to one that is there.
        """
        for volume in inputs.values():
            check_modality(volume, self.modalities)
        to_world = volumes.linear_to_world(next(iter(inputs.values())))
        call = background.needing(needs, partial(calls.without_scans, segment))
        add = then or partial(self.add_result, inputs=inputs, to_world=to_world)
        return background.worker().submit(call, "Starting", then=add)

    def add_result(self, result: TaskResult, inputs: Mapping[str, Any], to_world: Any) -> Any:
        """Put a result into the scene, beside any earlier ones, and show it."""
        with slicer.util.RenderBlocker():
            nodes = ResultNodes.create(self.moduleName, self.result_name, result, inputs, to_world)
            self.prepare(nodes, result)
            self.select(nodes.segmentation)
            self._redraw(nodes, result, show=True)
        return nodes.segmentation

    def results(self) -> list[ResultNodes]:
        """All of this module's results in the scene."""
        everything = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
        return [
            ResultNodes(node) for node in everything if node.GetAttribute(MODULE_ATTRIBUTE) == self.moduleName
        ]

    @property
    def selected(self) -> Any:
        """The segmentation node that the panel shows, or None."""
        return self.getParameterNode().GetNodeReference(RESULT_ROLE)

    def select(self, segmentation: Any) -> None:
        """Make a result the panel's, and hide the module's others."""
        for nodes in self.results():
            nodes.set_visible(nodes.segmentation is segmentation)
        self.getParameterNode().SetNodeReferenceID(
            RESULT_ROLE, segmentation.GetID() if segmentation else None
        )

    def result(self, segmentation: Any = None) -> TaskResult:
        """The engine's result for what is on screen now, edits included. By default, the selected one's."""
        nodes = self.nodes(segmentation)
        nodes.bring_parts_along()
        shown = nodes.segments()
        result = self.measure(nodes, shown)
        provenance = nodes.provenance(shown)
        return replace(
            result,
            run_notes=tuple(dict.fromkeys([*result.run_notes, *nodes.stored("notes")])),
            provenance=replace(provenance, edited=provenance.edited or result.provenance.edited),
        )

    def update(self, segmentation: Any = None) -> TaskResult:
        """Measure again, and redraw the markups and tables. The panel does this after each edit."""
        result = self.result(segmentation)
        self._redraw(self.nodes(segmentation), result)
        return result

    def show(self, segmentation: Any = None, result: TaskResult | None = None) -> None:
        """Point the slice views at a result, and show it in 3D."""
        nodes = self.nodes(segmentation)
        result = result or self.result(segmentation)
        if volume := nodes.volume():
            views.show_volume(volume)
        if any(result.masks.values()):
            views.jump_to(self.focus(result))
            corners = result.grid.corners_ras(enclosing(mask.box for mask in result.masks.values()))
            views.frame_in_3d(corners.mean(0), float(np.linalg.norm(corners[0] - corners[-1])) / 2)
        nodes.segmentation.CreateClosedSurfaceRepresentation()

    def edit(self, segmentation: Any = None) -> None:
        """Open a result in the Segment Editor."""
        nodes = self.nodes(segmentation)
        nodes.set_visible(True)
        views.open_segment_editor(nodes.segmentation, nodes.volume(), overlapping=self.segments_overlap)

    def start_export(
        self,
        segmentation: Any,
        folder: str | PathLike[str],
        *,
        label: str = "",
        overwrite: bool = False,
        dicom: bool = False,
    ) -> Job:
        nodes, folder = self.nodes(segmentation), Path(folder).expanduser().absolute()
        check_destination(folder, overwrite=overwrite)
        if nodes.volume() is None:
            raise InputError(
                f"The report needs the scan that {nodes.name} was made from, and it has been deleted. "
                "Slicer's Save can still write the segmentation and the tables."
            )
        result = replace(self.result(segmentation), images=nodes.scans())
        aligned = result.provenance.settings.get("alignment", ())
        files = {
            role: file
            for role, volume in nodes.inputs().items()
            if (file := sources.file_of(volume, alignment_is_recorded=role in aligned))
        }
        call: Callable[..., Path] = partial(
            calls.save, result, files, folder, label=label, overwrite=overwrite
        )
        if dicom:
            call = background.needing([HIGHDICOM], partial(call, dicom=source_series(nodes.volume())))
        return background.worker().submit(call, "Exporting", grace_s=EXPORT_GRACE_S)

    def export(self, segmentation: Any, folder: str | PathLike[str], **options: Any) -> Path:
        """Write the result folder from what is on screen, and return the path of its report."""
        return self.start_export(segmentation, folder, **options).wait()

    def start_open(self, folder: str | PathLike[str]) -> Job:
        call = partial(calls.reopened, self.open_result, Path(folder).expanduser().absolute())
        return background.worker().submit(call, "Opening", then=self._add_reopened)

    def open(self, folder: str | PathLike[str]) -> Any:
        """Load a result folder and its scans, ready to edit. Returns the segmentation node."""
        return self.start_open(folder).wait()

    def start_batch(self, cases: str | PathLike[str], output: str | PathLike[str], **options: Any) -> Job:
        from neurospine import batch  # It loads all three tasks, which opening one module need not.

        if any(job.running for job in background.batch_worker().jobs):
            raise InputError("A batch is running. Wait for it to finish, or cancel it.")
        paths = (Path(path).expanduser().absolute() for path in (cases, output))
        call = background.needing(
            background.network_packages(options), partial(batch.run, self.task, *paths, **options)
        )
        job = background.batch_worker().submit(call, "Starting", grace_s=_BATCH_GRACE_S)
        if self.on_batch_started:
            self.on_batch_started(job)
        return job

    def batch(self, cases: str | PathLike[str], output: str | PathLike[str], **options: Any) -> "Cohort":
        """Run a folder or a CSV of cases, with progress and Cancel in the panel. It leaves the scene alone.

        The options are those of `neurospine.batch.run`.
        """
        return self.start_batch(cases, output, **options).wait()

    def start_evaluation(self, result: Any, reference: Any, **options: Any) -> Job:
        if result is reference and result is not None:
            raise InputError("The result and the reference are the same node. Choose two.")
        sides = [self.result(n) if self.made(n) else comparison.labelling_of(n) for n in (result, reference)]
        call = partial(evaluate, *sides, **options)
        return background.worker().submit(call, "Comparing", then=self._add_disagreement)

    def evaluate(self, result: Any, reference: Any, **options: Any) -> Evaluation:
        """Score a segmentation or label map node against another, and show where they disagree.

        The options are those of `neurospine.evaluation.evaluate`.
        """
        return self.start_evaluation(result, reference, **options).wait()

    @property
    def disagreement(self) -> Any:
        """The segmentation node that the last evaluation made, or None."""
        return self.getParameterNode().GetNodeReference(_DISAGREEMENT_ROLE)

    def nodes(self, segmentation: Any = None) -> ResultNodes:
        segmentation = segmentation or self.selected
        if not self.made(segmentation):
            raise InputError(f"Give a segmentation node that {self.moduleName} has made.")
        return ResultNodes(segmentation)

    def made(self, node: Any) -> bool:
        return any(nodes.segmentation is node for nodes in self.results())

    def _add_reopened(self, result: TaskResult) -> Any:
        inputs = dict.fromkeys(result.provenance.inputs)
        inputs |= {role: volumes.add_volume(image, role) for role, image in result.images.items()}
        if result.images:
            folders.add(f"{self.result_name} scans", filter(None, inputs.values()))
        if lost := [role for role, volume in inputs.items() if volume is None]:
            note = (
                f"These scans are no longer where the run read them, and were not loaded: {', '.join(lost)}."
            )
            result = replace(result, run_notes=(*result.run_notes, note))
        return self.add_result(replace(result, images={}), inputs, None)

    def _add_disagreement(self, evaluation: Evaluation) -> Evaluation:
        if self.disagreement:
            ResultNodes(self.disagreement).remove()
        segmentation = comparison.add_disagreement(evaluation).segmentation
        self.getParameterNode().SetNodeReferenceID(_DISAGREEMENT_ROLE, segmentation.GetID())
        comparison.show_disagreement(segmentation, evaluation, 0)
        return evaluation

    def _redraw(self, nodes: ResultNodes, result: TaskResult, *, show: bool = False) -> None:
        self.draw(nodes, result)
        tables.draw_tables(nodes, result.tables())
        if show:
            self.show(nodes.segmentation, result)
        if self.on_drawn:  # Last, or the panel would take new surfaces for an edit, and measure again.
            self.on_drawn(nodes, result)
