"""Markups that show a measurement, and that the user may drag to correct it."""

import json
from typing import Any

import numpy as np
import slicer
from numpy.typing import ArrayLike, NDArray

from neurospine.images import Grid, Point, as_point
from neurospine.results.segment import as_rgb
from NeuroSpineLib.scene.result_nodes import ResultNodes

LINE_COLOUR = "#33b3ff"
"""For measured lines, where a task gives them no colours of their own."""

_AS_DRAWN = "NeuroSpineSeg.AsDrawn"
_UNMOVED = 1e-2  # in millimetres or voxels: above the rounding of a saved scene, below any drag


def placed(markup: Any) -> dict[str, Point]:
    """The control points that have been placed, in the world, by their IDs. `markup` may be None."""
    return {
        markup.GetNthControlPointID(n): as_point(markup.GetNthControlPointPositionWorld(n))
        for n in range(markup.GetNumberOfControlPoints() if markup else 0)
        if markup.GetNthControlPointPositionStatus(n) == markup.PositionDefined
    }


def points_of(markup: Any) -> NDArray[np.float64]:
    return np.reshape(list(placed(markup).values()), (-1, 3))


def draw_line(
    nodes: ResultNodes,
    key: str,
    name: str,
    ends_ras: ArrayLike,
    colour: str,
    *,
    locked: bool = False,
) -> Any:
    """Put the result's line with this key between two points."""
    is_new = key not in nodes.parts()
    line = nodes.part(key, "vtkMRMLMarkupsLineNode", name)
    if is_new:
        line.SetLocked(locked)
        style(line, colour)
    line.SetFixedNumberOfControlPoints(False)
    slicer.util.updateMarkupsControlPointsFromArray(line, np.asarray(ends_ras, float), world=True)
    line.SetFixedNumberOfControlPoints(True)
    line.SetAttribute(_AS_DRAWN, json.dumps(_positions(line, nodes.grid).tolist()))
    label_with_length(line)
    return line


def mark_as_dragged(line: Any) -> None:
    """For a line that the user placed before the result was saved."""
    line.RemoveAttribute(_AS_DRAWN)


def label_with_length(line: Any) -> None:
    """At one end: Slicer's own label lies in the middle, where lines cross and the lesion is."""
    line.GetDisplayNode().SetPropertiesLabelVisibility(False)
    line.GetDisplayNode().SetPointLabelsVisibility(True)
    line.SetNthControlPointLabel(0, "")
    line.SetNthControlPointLabel(1, f"{line.GetLineLengthWorld():.1f} mm")


def style(markup: Any, colour: str) -> None:
    """Small handles and text, so that they hide little of the scan."""
    display = markup.GetDisplayNode()
    display.SetColor(*as_rgb(colour))
    display.SetSelectedColor(*as_rgb(colour))
    display.SetGlyphScale(1.8)
    display.SetLineThickness(0.35)
    display.SetTextScale(2.6)
    display.SetOccludedVisibility(True)
    display.SetOccludedOpacity(0.6)


def was_dragged(line: Any, grid: Grid) -> bool:
    """Whether the user has moved an end since `draw_line`.

    A transform keeps the ends in the line's own frame, and hardening it keeps them in the grid's.
    """
    if len(points_of(line)) != 2:
        return False
    if line.GetAttribute(_AS_DRAWN) is None:
        return True
    shift = np.abs(_positions(line, grid) - json.loads(line.GetAttribute(_AS_DRAWN)))
    return bool((shift.max(axis=(1, 2)) > _UNMOVED).all())


def _positions(line: Any, grid: Grid) -> NDArray[np.float64]:
    return np.array([slicer.util.arrayFromMarkupsControlPoints(line), grid.to_index(points_of(line))])
