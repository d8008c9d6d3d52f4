"""Two of the scene's glioma results, compared.

>>> follow_up = slicer.util.getModuleLogic("BrainTumorSeg").follow_up
>>> print(follow_up.compare(getNode("Glioma"), getNode("Glioma_1")))
>>> follow_up.export(getNode("Glioma"), getNode("Glioma_1"), "~/change")
"""

from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import slicer

from neurospine.brain import BrainResult, followup
from neurospine.errors import InputError
from neurospine.results import check_destination
from NeuroSpineLib import background
from NeuroSpineLib.logic import EXPORT_GRACE_S, ModuleLogic
from NeuroSpineLib.scene import segments, tables
from NeuroSpineLib.scene.dicom import dicom_files
from NeuroSpineLib.scene.result_nodes import ResultNodes
from NeuroSpineLib.worker import calls
from NeuroSpineLib.worker.client import Job

_CHANGE_ROLE, _COMPARED_ROLE = "Change", "NeuroSpineSeg.Compared"


class FollowUp:
    """The scene keeps the latest comparison: its map of change and its tables."""

    def __init__(self, logic: ModuleLogic[BrainResult]) -> None:
        self._logic = logic

    @property
    def change(self) -> Any:
        """The segmentation node with the growth and the shrinkage, or None."""
        return self._logic.getParameterNode().GetNodeReference(_CHANGE_ROLE)

    @property
    def compared(self) -> list[Any]:
        """The results that the map was made from."""
        count = self.change.GetNumberOfNodeReferences(_COMPARED_ROLE) if self.change else 0
        return [self.change.GetNthNodeReference(_COMPARED_ROLE, number) for number in range(count)]

    def compare(self, baseline: Any, later: Any, *, same_patient: bool = False) -> followup.Comparison:
        return self.start(baseline, later, same_patient=same_patient).wait()

    def start(self, baseline: Any, later: Any, *, same_patient: bool = False) -> Job:
        """Compare two segmentation nodes as they are on screen, in the background."""
        call = partial(calls.without_scans, self._call(baseline, later, same_patient))
        return background.worker().submit(call, "Comparing", then=partial(self._add, baseline, later))

    def export(self, baseline: Any, later: Any, folder: str | PathLike[str], **options: Any) -> Path:
        return self.start_export(baseline, later, folder, **options).wait()

    def start_export(
        self,
        baseline: Any,
        later: Any,
        folder: str | PathLike[str],
        *,
        same_patient: bool = False,
        **options: Any,
    ) -> Job:
        """Compare afresh, so that the report has every edit. `options` are those of `Comparison.save`."""
        folder = Path(folder).expanduser().absolute()
        check_destination(folder, overwrite=options.get("overwrite", False))
        call = partial(calls.made_and_saved, self._call(baseline, later, same_patient), folder, options)
        return background.worker().submit(call, "Exporting", grace_s=EXPORT_GRACE_S)

    def discard(self) -> None:
        if self.change:
            ResultNodes(self.change).remove()

    def _call(self, baseline: Any, later: Any, same_patient: bool) -> Any:
        if baseline is None or later is None or baseline is later:
            raise InputError(
                "Segment both dates, then choose one result as the baseline and the other as the follow-up."
            )
        return partial(followup.compare, self._date(baseline), self._date(later), same_patient=same_patient)

    def _date(self, segmentation: Any) -> BrainResult:
        nodes, result = self._logic.nodes(segmentation), self._logic.result(segmentation)
        if nodes.volume() is None:
            raise InputError(f"The scan that {nodes.name} was made from has been deleted. Segment it again.")
        inputs = dict(result.provenance.inputs)
        if files := dicom_files(nodes.volume()):  # Its header tells the patient and the day.
            inputs[nodes.stored("roles")[0]] = str(files[0])
        return replace(result, images=nodes.scans(), provenance=replace(result.provenance, inputs=inputs))

    def _add(self, baseline: Any, later: Any, comparison: followup.Comparison) -> followup.Comparison:
        self.discard()
        nodes = ResultNodes(segments.add_segmentation("Change", comparison.grid, comparison.segments))
        present = slicer.mrmlScene.IsNodePresent(later)
        nodes.file_beside(ResultNodes(later).volume() if present else None)
        display = nodes.segmentation.GetDisplayNode()
        display.SetOpacity2DFill(0.6)
        display.SetVisibility2DOutline(False)
        tables.draw_tables(nodes, comparison.tables())
        for compared in filter(slicer.mrmlScene.IsNodePresent, (baseline, later)):
            nodes.segmentation.AddNodeReferenceID(_COMPARED_ROLE, compared.GetID())
        self._logic.getParameterNode().SetNodeReferenceID(_CHANGE_ROLE, nodes.segmentation.GetID())
        if present:
            self._logic.select(later)
            self._logic.show(later)
        return comparison
