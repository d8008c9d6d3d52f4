"""Each neck as a markups plane. Moving the plane moves voxels between the sac and the vessel.

The scene holds, for each sac, the plane that it is cut at and the one that the engine chose.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neurospine.aneurysm import Aneurysm, Neck
from neurospine.aneurysm.geometry.neck import move_neck
from neurospine.aneurysm.structures import LINE_COLOURS, NECK
from neurospine.images import Grid, Mask
from NeuroSpineLib.scene import markups
from NeuroSpineLib.scene.result_nodes import ResultNodes

PREFIX = "neck/"

_CUT_AT, _AUTOMATIC = "necks", "automatic necks"
_UNMOVED_MM, _UNTILTED_RADIANS = 5e-3, 1e-3
_PLANE_DIAMETERS = 2


@dataclass(frozen=True)
class _Drag:
    """The sac and neck before a plane was first moved, and the sacs that moving it has since given."""

    sac: Mask
    neck: Neck
    latest: tuple[Mask, ...]


class NeckCutter:
    """Remembers each drag, so that its many small moves do not wear the sac down."""

    def __init__(self) -> None:
        self._drags: dict[tuple[str, str], _Drag] = {}

    def cut(self, nodes: ResultNodes, name: str, sac: Mask, vessel: Mask) -> tuple[Mask, Neck | None]:
        """A sac and its neck as the plane now has them. Moving a plane away and back restores the sac."""
        cut_at, automatic = (_stored(nodes, key, name) for key in (_CUT_AT, _AUTOMATIC))
        if cut_at is None:
            return sac, None
        neck = _shown(nodes, name, cut_at) or cut_at
        if not _same(neck, cut_at):
            key = nodes.segmentation.GetID(), name
            drag = self._drags.get(key)
            start = drag if drag and sac in drag.latest else _Drag(sac, cut_at, ())
            moved = move_neck(start.sac, (vessel | sac) - start.sac, start.neck, neck)
            self._drags[key] = replace(start, latest=(sac, moved))
            sac = moved
        return sac, replace(neck, manual=not (automatic and _same(neck, automatic)))


def draw(nodes: ResultNodes, sac: Aneurysm) -> None:
    """Show a sac's neck, and record that its segment is now cut there."""
    neck = sac.neck
    for key in (_CUT_AT,) if neck and neck.manual else (_CUT_AT, _AUTOMATIC):
        nodes.store(key, nodes.stored(key, {}) | {sac.name: neck and _in_voxels(neck, nodes.grid)})
    if neck is None:
        return
    shown = _shown(nodes, sac.name, neck)
    if shown is None:
        side_mm = _PLANE_DIAMETERS * (sac.neck_diameter_mm or 0)
        _style(nodes.part(PREFIX + sac.name, "vtkMRMLMarkupsPlaneNode", f"{sac.name} neck plane"), side_mm)
    if shown is None or not _same(shown, neck):
        _place(nodes.parts()[PREFIX + sac.name], neck)


def reset(nodes: ResultNodes, name: str) -> None:
    """Put a plane back where the engine had it."""
    plane, automatic = nodes.parts().get(PREFIX + name), _stored(nodes, _AUTOMATIC, name)
    if plane and automatic:
        _place(plane, automatic)


def offer_handles(nodes: ResultNodes, name: str) -> None:
    """On one sac's plane only: handles show in every slice, and those of another sac would mislead."""
    for key, plane in nodes.parts(PREFIX).items():
        plane.GetDisplayNode().SetHandlesInteractive(key == PREFIX + name)


def _stored(nodes: ResultNodes, key: str, name: str) -> Neck | None:
    if not (indices := nodes.stored(key, {}).get(name)):
        return None
    origin, first, second, above = nodes.grid.to_ras(indices)
    normal = np.cross(first - origin, second - origin)
    return Neck.through(origin, normal * np.sign(normal @ (above - origin)))


def _in_voxels(neck: Neck, grid: Grid) -> list[list[float]]:
    """Three points in the plane and one above it. As indices, they follow any transform of the scan."""
    return grid.to_index(np.vstack([np.zeros(3), neck.axes]) + neck.origin_ras).tolist()


def _shown(nodes: ResultNodes, name: str, facing: Neck) -> Neck | None:
    """The markup's plane. Turning it right over does not swap the sac and the artery."""
    plane = nodes.parts().get(PREFIX + name)
    if plane is None or not plane.GetIsPlaneValid():
        return None
    normal = np.array(plane.GetNormalWorld())
    return Neck.through(plane.GetCenterWorld(), normal * np.copysign(1, normal @ facing.normal_ras))


def _same(first: Neck, second: Neck) -> bool:
    """Sliding a plane within itself changes nothing."""
    tilt = np.linalg.norm(np.subtract(first.normal_ras, second.normal_ras))
    return bool(tilt < _UNTILTED_RADIANS and abs(first.heights_mm(second.origin_ras)) < _UNMOVED_MM)


def _place(plane: Any, neck: Neck) -> None:
    plane.SetCenterWorld(neck.origin_ras)
    plane.SetNormalWorld(neck.normal_ras)


def _style(plane: Any, side_mm: float) -> None:
    plane.SetSizeMode(plane.SizeModeAbsolute)
    plane.SetSize(side_mm, side_mm)
    markups.style(plane, LINE_COLOURS[NECK])
    display = plane.GetDisplayNode()
    display.SetPropertiesLabelVisibility(False)
    display.SetPointLabelsVisibility(False)
    display.SetNormalVisibility(False)
    display.SetFillOpacity(0.15)
    display.SetScaleHandleVisibility(False)
    display.SetTranslationHandleVisibility(True)
    display.SetRotationHandleVisibility(True)
    # Only what changes the cut: sliding along the normal, and tilting about the two axes in the plane.
    display.SetTranslationHandleComponentVisibility(False, False, True, False)
    display.SetRotationHandleComponentVisibility(True, True, False, False)
