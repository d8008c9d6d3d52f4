"""Find the sac under a click, and zoom in on it until the place of the click no longer matters."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from neurospine.aneurysm.inputs import Levels
from neurospine.aneurysm.neck import contact_disc
from neurospine.aneurysm.views import View, Viewer
from neurospine.aneurysm.voxels import nearest_part, on_edge, positions
from neurospine.images import Mask, Point, as_point
from neurospine.images.boxes import box_start

SEARCH_SIDES_MM = 26, 13, 52
ZOOM = 2.4
"""The side of the view that outlines a sac, in widths of the sac."""
SIDE_LIMITS_MM = 10, 120
CONTEXT_MM = 28

_REACH_MM = 1.5
_FAINT_CHANCE = 0.15
_SETTLED_GROWTH = 1.15
_MAX_ZOOMS = 5
_LOBE_GROWTH = 1.5


@dataclass(frozen=True)
class Sighting:
    """The network's `sac` in a `close` view, and a `wide` one of the arteries around its neck."""

    sac: Mask
    close: View
    wide: View


def first_views(viewer: Viewer, click_ras: Point, levels: Levels) -> Iterator[View]:
    """Views around the click: for a usual sac, then for a tiny one, then for a giant."""
    return (viewer.look(click_ras, side_mm, click_ras, levels) for side_mm in SEARCH_SIDES_MM)


def sight(viewer: Viewer, view: View, click_ras: Point, levels: Levels) -> Sighting | None:
    """Follow up any hint of a sac at the click. It counts only if closer views bear it out."""
    hint = nearest_part(view.sac(), click_ras, _REACH_MM)
    found = _zoomed(viewer, view, hint or nearest_part(view.sac(_FAINT_CHANCE), click_ras, _REACH_MM), levels)
    if not found:
        return None
    # The wide view was clicked at the neck. If that is only the waist of a lobe, it shows the rest.
    whole = nearest_part(found.wide.sac(), _core_ras(found.sac), _REACH_MM)
    if whole.volume_mm3 > _LOBE_GROWTH * found.sac.volume_mm3:
        grown = _zoomed(viewer, found.wide, whole, levels)
        if grown and grown.sac.contains(_core_ras(found.sac)):
            return max(found, grown, key=lambda sighting: sighting.sac.volume_mm3)
    return found


def _zoomed(viewer: Viewer, view: View, sac: Mask, levels: Levels) -> Sighting | None:
    """Centre on the sac and click in its core, until it stops growing."""
    for zooms in range(_MAX_ZOOMS):
        if not sac:
            return None
        levels, core, width_mm = levels.inside(sac, view.values), _core_ras(sac), _width_mm(sac)
        view = viewer.look(sac.centre_ras, float(np.clip(ZOOM * width_mm, *SIDE_LIMITS_MM)), core, levels)
        sac = nearest_part(view.sac(), core, _REACH_MM)
        if zooms and sac and not on_edge(sac) and _width_mm(sac) < _SETTLED_GROWTH * width_mm:
            break
    if not sac:
        return None
    disc = contact_disc(sac, view.lumen - sac)
    neck_ras = disc[1].origin_ras if disc else sac.centre_ras
    return Sighting(sac, view, viewer.look(neck_ras, max(CONTEXT_MM, view.side_mm), neck_ras, levels))


def _width_mm(sac: Mask) -> float:
    """The width of a ball with the sac's spread along its longest axis: steadier than its extent."""
    spread_mm2 = np.linalg.eigvalsh(np.cov(positions(sac).T, bias=True))[-1]
    return float(np.sqrt(20 * spread_mm2) + sac.grid.spacing[0])


def _core_ras(sac: Mask) -> Point:
    """The centre of the sac, or its nearest deep voxel if the centre is in a waist or outside."""
    depths = ndimage.distance_transform_cdt(np.pad(sac.voxels, 1), "taxicab")[1:-1, 1:-1, 1:-1]
    deep = sac.grid.to_ras(np.argwhere(depths >= depths.max() / 2) + box_start(sac.box))
    gaps_mm = np.linalg.norm(deep - sac.centre_ras, axis=1)
    return sac.centre_ras if gaps_mm.min() < sac.grid.spacing[0] else as_point(deep[gaps_mm.argmin()])
