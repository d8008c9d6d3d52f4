"""Nodes as the two sides of an evaluation, and where they disagree as a segmentation."""

from typing import Any

import slicer

from neurospine.errors import InputError
from neurospine.evaluation import Evaluation
from neurospine.evaluation.labelling import Labelling
from neurospine.results.seg_nrrd import StoredSegment
from neurospine.results.segment import as_rgb
from NeuroSpineLib.scene import segments, tables, views, volumes
from NeuroSpineLib.scene.result_nodes import ResultNodes

NODE_TYPES = ["vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode", "vtkMRMLScalarVolumeNode"]
"""Slicer loads most label files as scalar volumes, so those are offered too."""

_MISSED, _EXTRA = "#3373ff", "#ff7300"
COLOURS = {"Missed by the result": _MISSED, "Added by the result": _EXTRA}


def labelling_of(node: Any) -> Any:
    """A segmentation or a label volume, as the engine's `evaluate` takes it."""
    if not isinstance(node, slicer.vtkMRMLNode):
        raise InputError("Choose a result and a reference: each a segmentation or a label map.")
    if not node.IsA("vtkMRMLSegmentationNode"):
        return volumes.voxels_of(node)
    grid, segmentation = segments.grid_around_all(node), node.GetSegmentation()
    has_values = segmentation.GetNumberOfLayers() == 1
    stored = [
        StoredSegment(
            each.name, segmentation.GetSegment(each.id).GetLabelValue() if has_values else None, each.mask
        )
        for each in segments.read_segments(node, grid)
    ]
    return Labelling(node.GetName(), grid, stored)


def add_disagreement(evaluation: Evaluation) -> ResultNodes:
    """A segmentation with what the result missed and what it added, for each segment, and the tables."""
    grid = next(iter(evaluation.pairs.values()))[0].grid
    nodes = ResultNodes(segments.add_segmentation("Disagreement", grid, []))
    nodes.file_beside(None)
    for row, (name, (found, true)) in enumerate(evaluation.pairs.items()):
        for side, mask, colour in ("missed", true - found, _MISSED), ("extra", found - true, _EXTRA):
            segment = segments.add_mask(nodes.segmentation, f"{row}_{side}", mask)
            segment.SetName(f"{name} {side}")
            segment.SetColor(*as_rgb(colour))
    display = nodes.segmentation.GetDisplayNode()
    display.SetOpacity2DFill(0.9)
    display.SetVisibility2DOutline(False)
    nodes.segmentation.CreateClosedSurfaceRepresentation()
    tables.draw_tables(nodes, evaluation.tables())
    return nodes


def show_disagreement(segmentation: Any, evaluation: Evaluation, row: int) -> None:
    """Show one segment's disagreement only, at the axial slice that has most of it."""
    for segment_id in segmentation.GetSegmentation().GetSegmentIDs():
        segmentation.GetDisplayNode().SetSegmentVisibility(segment_id, segment_id.startswith(f"{row}_"))
    found, true = list(evaluation.pairs.values())[row]
    if differing := (found - true) | (true - found):
        axis = differing.grid.axial_axis
        areas = differing.voxels.sum(axis=tuple({0, 1, 2} - {axis}))
        index = differing.grid.to_index(differing.centre_ras)
        index[axis] = differing.box[axis].start + areas.argmax()
        views.jump_to(differing.grid.to_ras(index))
