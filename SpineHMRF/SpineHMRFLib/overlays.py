"""What is drawn over a spine: each level's name, the trabecular regions, and one vertebra's heights."""

from typing import Any

import numpy as np
import slicer

from neurospine import spine
from neurospine.images import Mask
from neurospine.results import Segment
from neurospine.spine.geometry.trabecular import REGION
from NeuroSpineLib.scene import markups, segments
from NeuroSpineLib.scene.result_nodes import ResultNodes

CHOSEN = "chosen"
"""The key under which a result stores the level whose heights are shown."""

_NAMES, _REGIONS, _HEIGHTS = "names", "regions", "heights/"
_SIDES = "anterior", "middle", "posterior"
_NAME_COLOUR = "#ffffff"
_NAME_AHEAD_DEPTHS = 1.2


def draw(nodes: ResultNodes, result: spine.SpineResult) -> None:
    _draw_names(nodes, result.measurements)
    _draw_regions(nodes, Mask.union(list(result.trabecular_regions.values()), result.grid))
    draw_heights(nodes, result)


def draw_heights(nodes: ResultNodes, result: spine.SpineResult) -> None:
    """Lines for all vertebrae would hide the scan, and slow Slicer down. They follow the segment."""
    level = nodes.stored(CHOSEN)
    body = next((each.body for each in result.measurements.vertebrae if each.level == level), None)
    if body is None:
        nodes.remove_parts(_HEIGHTS)
        return
    for side, ends in zip(_SIDES, body.height_lines_ras, strict=True):
        line = markups.draw_line(
            nodes, _HEIGHTS + side, f"{level} {side}", ends, markups.LINE_COLOUR, locked=True
        )
        line.SetNthControlPointLabel(1, "")  # Three lengths this close would overlap, and the table has them.
        line.GetDisplayNode().SetSliceProjection(True)


def _draw_names(nodes: ResultNodes, measurements: spine.Measurements) -> None:
    if not measurements.vertebrae:
        nodes.remove_parts(_NAMES)
        return
    is_new = _NAMES not in nodes.parts()
    points = nodes.part(_NAMES, "vtkMRMLMarkupsFiducialNode", f"{nodes.name} levels")
    if is_new:
        points.SetLocked(True)
        markups.style(points, _NAME_COLOUR)
        _show_along_the_spine(points.GetDisplayNode())
    places = [
        np.add(each.body.centre_ras, np.multiply(each.body.forwards, _NAME_AHEAD_DEPTHS * each.body.depth_mm))
        if each.body
        else each.centre_ras
        for each in measurements.vertebrae
    ]
    with slicer.util.NodeModify(points):
        slicer.util.updateMarkupsControlPointsFromArray(points, np.array(places), world=True)
        for index, vertebra in enumerate(measurements.vertebrae):
            points.SetNthControlPointLabel(index, vertebra.level + "?" * measurements.levels_estimated)


def _show_along_the_spine(display: Any) -> None:
    """On every slice of the sagittal and coronal views. In the axial one, all names would pile up."""
    display.SetSliceProjection(True)
    display.SetSliceProjectionOpacity(1)
    for view in slicer.util.getNodesByClass("vtkMRMLAbstractViewNode"):
        if not view.IsA("vtkMRMLSliceNode") or view.GetDefaultOrientation() != "Axial":
            display.AddViewNodeID(view.GetID())


def _draw_regions(nodes: ResultNodes, regions: Mask) -> None:
    """In a node of their own, so that the result holds one segment for each bone and nothing else."""
    if not regions:
        nodes.remove_parts(_REGIONS)
        return
    if _REGIONS not in nodes.parts():
        nodes.adopt(_REGIONS, segments.add_segmentation(f"{nodes.name} trabecular regions", regions.grid, []))
        nodes.parts()[_REGIONS].GetDisplayNode().SetOpacity2DFill(0)
    segments.write_segment(nodes.parts()[_REGIONS], Segment(REGION, regions))
