"""The point list that holds a volume's clicks."""

from collections.abc import Iterable
from typing import Any

import slicer

from neurospine.images import Point
from NeuroSpineLib.scene import markups

NODE_TYPE = "vtkMRMLMarkupsFiducialNode"

_VOLUME_ROLE = "NeuroSpineSeg.Angiogram"
_COLOUR = "#ff801a"


def add_list(volume: Any, points_ras: Iterable[Point] = ()) -> Any:
    """A new list that belongs to a volume, and moves with it."""
    node = slicer.mrmlScene.AddNewNodeByClass(NODE_TYPE, slicer.mrmlScene.GenerateUniqueName("Clicks"))
    node.CreateDefaultDisplayNodes()
    markups.style(node, _COLOUR)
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
