"""Find the sac under a click, and zoom in on it until the place of the click no longer matters."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from neurospine.aneurysm.geometry.neck import contact_disc
from neurospine.aneurysm.geometry.voxels import (
    around,
    nearest_part,
    on_edge,
    parts_meeting,
    touching,
)
from neurospine.aneurysm.inputs import GLANCE_VOXELS, VIEW_VOXELS, Levels
from neurospine.aneurysm.outlining.views import View, Viewer
from neurospine.images import Mask, Point, as_point
from neurospine.images.boxes import box_start

SEARCH_SIDES_MM = 22, 11, 48
ZOOM = 2.4
"""The side of the view that outlines a sac, in widths of the sac."""
SIDE_LIMITS_MM = 10, 120
CONTEXT_MM = 28

_REACH_MM = 1.5
_FAINT_CHANCE = 0.15
_SETTLED_GROWTH = 1.15
_MAX_ZOOMS = 5
_LOBE_GROWTH = 1.3
_BEYOND_MM, _DEEPEST_SHARE = 3, 0.8


@dataclass(frozen=True)
class Sighting:
    """The network's `sac` in a `close` view, and a `wide` one of the arteries around its neck."""

    sac: Mask
    close: View
    wide: View


def first_views(viewer: Viewer, click_ras: Point, levels: Levels) -> Iterator[View]:
    """Views around the click: for a usual sac, then for a tiny one, then for a giant."""
    return (viewer.look(click_ras, side_mm, click_ras, levels, GLANCE_VOXELS) for side_mm in SEARCH_SIDES_MM)


def sightings(viewer: Viewer, view: View, click_ras: Point, levels: Levels) -> Iterator[Sighting]:
    """Follow up any hint of a sac at the click. It counts only if closer views bear it out.

    The first sighting forgets the click. Should that have lost the clicked part, a second one keeps to it.
    """
    hint = nearest_part(view.sac(), click_ras, _REACH_MM)
    hint = hint or nearest_part(view.sac(_FAINT_CHANCE), click_ras, _REACH_MM)
    if found := _zoomed(viewer, view, hint, levels):
        yield _with_all_lobes(viewer, found, levels)
        if hint.contains(click_ras) and (kept := _zoomed(viewer, view, hint, levels, click_ras)):
            yield kept


def _with_all_lobes(viewer: Viewer, found: Sighting, levels: Levels) -> Sighting:
    """The wide view was clicked beyond the neck. If that is only a lobe's waist, it shows the rest."""
    whole = nearest_part(found.wide.sac(), _core_ras(found.sac), _REACH_MM)
    if whole.volume_mm3 > _LOBE_GROWTH * found.sac.volume_mm3:
        grown = _zoomed(viewer, found.wide, whole, levels)
        if grown and grown.sac.contains(_core_ras(found.sac)):
            return max(found, grown, key=lambda sighting: sighting.sac.volume_mm3)
    return found


def _zoomed(
    viewer: Viewer, view: View, sac: Mask, levels: Levels, click_ras: Point | None = None
) -> Sighting | None:
    """Centre on the sac and click in its core, or at a given point, until it stops growing."""
    for zooms in range(_MAX_ZOOMS):
        if not sac:
            return None
        levels, core, width_mm = levels.inside(sac, view.values), click_ras or _core_ras(sac), _width_mm(sac)
        side_mm = float(np.clip(ZOOM * width_mm, *SIDE_LIMITS_MM))
        view = viewer.look(sac.centre_ras, side_mm, core, levels, VIEW_VOXELS if zooms else GLANCE_VOXELS)
        sac = nearest_part(view.sac(), core, _REACH_MM)
        if zooms and sac and not on_edge(sac) and _width_mm(sac) < _SETTLED_GROWTH * width_mm:
            break
    if not sac:
        return None
    neck_ras, probe_ras = _neck_and_beyond(sac, view.lumen - sac)
    return Sighting(sac, view, viewer.look(neck_ras, max(CONTEXT_MM, view.side_mm), probe_ras, levels))


def _neck_and_beyond(sac: Mask, vessel: Mask) -> tuple[Point, Point]:
    """The centre of the sac's opening, and the core of what it opens into."""
    if not (disc := contact_disc(sac, vessel)):
        return sac.centre_ras, sac.centre_ras
    contact, neck, radius_mm = disc
    close = around(vessel, neck.origin_ras, radius_mm + _BEYOND_MM)
    beyond = parts_meeting(close, touching(close, contact))
    return neck.origin_ras, _core_ras(beyond, _DEEPEST_SHARE) if beyond else neck.origin_ras


def _width_mm(sac: Mask) -> float:
    """The width of a ball with the sac's spread along its longest axis: steadier than its extent."""
    spread_mm2 = np.linalg.eigvalsh(np.cov(sac.points_ras.T, bias=True))[-1]
    return float(np.sqrt(20 * spread_mm2) + sac.grid.spacing[0])


def _core_ras(sac: Mask, depth_share: float = 0.5) -> Point:
    """The centre of the sac, or its nearest deep voxel if the centre is in a waist or outside."""
    depths = ndimage.distance_transform_cdt(np.pad(sac.voxels, 1), "taxicab")[1:-1, 1:-1, 1:-1]
    deep = sac.grid.to_ras(np.argwhere(depths >= depth_share * depths.max()) + box_start(sac.box))
    gaps_mm = np.linalg.norm(deep - sac.centre_ras, axis=1)
    return sac.centre_ras if gaps_mm.min() < sac.grid.spacing[0] else as_point(deep[gaps_mm.argmin()])
