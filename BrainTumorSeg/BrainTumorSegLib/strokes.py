"""Inside and outside strokes, as curves that belong to a result until they have been used."""

import itertools
from collections.abc import Collection
from typing import Any

import numpy as np
import slicer

from neurospine.brain.correction import stroke
from neurospine.images.grid import Floats
from NeuroSpineLib.scene import markups
from NeuroSpineLib.scene.result_nodes import ResultNodes

_PREFIX = "strokes/"
_COLOURS = {"inside": "#4de64d", "outside": "#ff5933"}


def new_curve(nodes: ResultNodes, kind: str, corners_ras: Any = ()) -> Any:
    """`kind` is "inside" or "outside". A curve that was begun and left empty is used again."""
    started = drawn(nodes)
    key = next(key for n in itertools.count() if (key := f"{_PREFIX}{kind}/{n}") not in started)
    curve = nodes.part(key, "vtkMRMLMarkupsCurveNode", f"{kind.capitalize()} stroke")
    curve.SetCurveTypeToLinear()
    markups.style(curve, _COLOURS[kind])
    curve.GetDisplayNode().SetPropertiesLabelVisibility(False)
    if len(corners_ras):
        slicer.util.updateMarkupsControlPointsFromArray(curve, np.asarray(corners_ras, float), world=True)
    return curve


def drawn(nodes: ResultNodes) -> dict[str, tuple[str, Floats]]:
    """The kind and the control points of each stroke, by its key."""
    corners = {key: markups.points_of(curve) for key, curve in nodes.parts(_PREFIX).items()}
    return {key: (key.split("/")[1], points) for key, points in corners.items() if len(points)}


def seeds(nodes: ResultNodes, kind: str) -> Floats:
    lines = (stroke(points) for its_kind, points in drawn(nodes).values() if its_kind == kind)
    return np.concatenate([np.empty((0, 3)), *lines])


def clear(nodes: ResultNodes, keep: Collection[str] = ()) -> None:
    nodes.remove_parts(_PREFIX, keep)
