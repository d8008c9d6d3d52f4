"""The point list that holds a volume's clicks."""

from collections.abc import Iterable
from typing import Any

import slicer

from neurospine.images import Point
from NeuroSpineLib.scene import markups

NODE_TYPE = "vtkMRMLMarkupsFiducialNode"

_VOLUME_ROLE = "NeuroSpineSeg.Angiogram"
_RGB = 1.0, 0.5, 0.1


def add_list(volume: Any, points_ras: Iterable[Point] = ()) -> Any:
    """A new list that belongs to a volume, and moves with it."""
    node = slicer.mrmlScene.AddNewNodeByClass(NODE_TYPE, slicer.mrmlScene.GenerateUniqueName("Clicks"))
    node.CreateDefaultDisplayNodes()
    markups.style(node, _RGB)
    node.GetDisplayNode().SetPointLabelsVisibility(False)
    if volume:
        node.SetNodeReferenceID(_VOLUME_ROLE, volume.GetID())
        node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    for point in points_ras:
        node.AddControlPointWorld(*point)
    return node


def list_of(volume: Any) -> Any:
    """The volume's newest list, or None."""
    lists = reversed(slicer.util.getNodesByClass(NODE_TYPE))
    return next((node for node in lists if volume and node.GetNodeReference(_VOLUME_ROLE) is volume), None)


def placed(node: Any) -> dict[str, Point]:
    """The points that have been placed, in the world, by their IDs."""
    return {
        node.GetNthControlPointID(n): tuple(node.GetNthControlPointPositionWorld(n))
        for n in range(node.GetNumberOfControlPoints() if node else 0)
        if node.GetNthControlPointPositionStatus(n) == node.PositionDefined
    }
