"""From a click to a sac on the scan's grid, cut from its artery by a plane."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from neurospine.aneurysm import artery
from neurospine.aneurysm.clicks import off_vessel
from neurospine.aneurysm.inputs import Levels
from neurospine.aneurysm.neck import Neck, contact_disc, cut_at, fit_neck, move_neck
from neurospine.aneurysm.search import Sighting, first_views, sight
from neurospine.aneurysm.views import Viewer, lumen_of
from neurospine.aneurysm.voxels import nearest_part, parts_meeting, positions
from neurospine.images import Grid, Mask, Point, format_point, resample
from neurospine.images.grid import Floats
from neurospine.progress import Progress

_NECK_VIEW_VOXELS = 48
_MAX_LOWERING_MM = 1.0
_MIN_WALL_SLACK_MM = 0.5


@dataclass(frozen=True)
class Outline:
    """What one click gave. `lumen` includes the sac, which is empty if the vessel there looks healthy."""

    sac: Mask
    lumen: Mask
    neck: Neck | None = None
    notes: tuple[str, ...] = ()


def outline(viewer: Viewer, click_ras: Point, levels: Levels, progress: Progress) -> Outline:
    """A sac that holds the click, or else the vessel under it. Refuses a click that is on neither."""
    grid = viewer.scan.grid
    healthy = None
    for view in first_views(viewer, click_ras, levels):
        progress(0.3, "Outlining the sac")
        sighting = sight(viewer, view, click_ras, levels)
        progress(0.7, "Finding the neck")
        if sighting and (found := _holding(click_ras, _cut(sighting, grid))):
            return found
        if not healthy and (vessel := nearest_part(lumen_of([view], grid), click_ras, _slack_mm(grid))):
            healthy = Outline(Mask.empty(grid), vessel, notes=view.notes)
    if not healthy:
        raise off_vessel(click_ras, "no lumen was found there")
    return healthy


def _slack_mm(grid: Grid) -> float:
    """How far outside the wall a click still counts."""
    return max(_MIN_WALL_SLACK_MM, 1.5 * max(grid.spacing))


def _cut(sighting: Sighting, grid: Grid) -> Outline:
    close, views = sighting.close, [sighting.wide, sighting.close]
    lumen = lumen_of(views, grid)
    # The sac is widened into the background, so that the lumen alone decides where its wall is.
    elsewhere = (close.lumen - sighting.sac).within(close.grid.box)
    widened = ndimage.maximum_filter(sighting.sac.within(close.grid.box), 3) & ~elsewhere
    sac = Mask.from_probability(widened.astype(np.float32), close.grid, grid) & lumen
    base, neck = _base_and_neck(sighting)
    if sac and neck:
        sac |= base.onto(grid) & lumen
        sac = cut_at(neck, sac, lumen - sac)
    return Outline(sac, parts_meeting(lumen, sac), neck, sighting.wide.notes)


def _base_and_neck(sighting: Sighting) -> tuple[Mask, Neck | None]:
    """The sac around its neck, once the course of the artery is weighed in, and the plane under it."""
    close = sighting.close
    if not (disc := contact_disc(sighting.sac, close.lumen - sighting.sac)):
        return sighting.sac, None
    _, plane, radius_mm = disc
    reach_mm = radius_mm + artery.REACH_MM + 1
    grid = Grid.around(plane.origin_ras, 2 * reach_mm / _NECK_VIEW_VOXELS, reach_mm)
    own = sighting.sac.onto(grid)
    lumen = parts_meeting(lumen_of([sighting.wide, close], grid), own)
    if not lumen:
        return sighting.sac, plane
    chance = resample(close.grid.image(close.sac_chance), grid)[lumen.box][lumen.voxels]
    log_odds = np.full(grid.shape, -np.inf)
    log_odds[lumen.box][lumen.voxels] = artery.weighed_against_artery(
        lumen, special.logit(chance.clip(1e-3, 1 - 1e-3)), np.array(plane.origin_ras), radius_mm
    )
    base = parts_meeting(Mask.from_array(log_odds > 0, grid), own)
    return base, fit_neck(base, lumen - base, log_odds) or plane


def _holding(click_ras: Point, found: Outline) -> Outline | None:
    """The outline, stretched to a click just under its neck or in the blur of its wall; None if further."""
    sac, lumen, neck, notes = found.sac, found.lumen, found.neck, found.notes
    grid = sac.grid
    if sac.contains(click_ras):
        return found
    if not nearest_part(sac, click_ras, _MAX_LOWERING_MM + _slack_mm(grid)):
        return None
    voxel = np.floor(grid.to_index(click_ras) + 0.5)
    if neck and (depth_mm := 0.01 - float(neck.heights_mm(grid.to_ras(voxel)))) > 0:
        if depth_mm > _MAX_LOWERING_MM:
            return None
        sac, neck = move_neck(sac, lumen - sac, neck, neck.raised(-depth_mm)), neck.raised(-depth_mm)
        if depth_mm > 0.1:
            where = format_point(click_ras)
            notes += (f"The click at {where} was under the neck, so that was lowered by {depth_mm:.1f} mm.",)
    if not nearest_part(sac, click_ras, _slack_mm(grid)):
        return None
    sac |= _bridge(sac, voxel)
    return Outline(sac, lumen | sac, neck, notes)


def _bridge(sac: Mask, voxel: Floats) -> Mask:
    """The smallest box of voxels that joins one voxel to the sac."""
    points = positions(sac)
    click_ras = sac.grid.to_ras(voxel)
    box = sac.grid.box_around([click_ras, points[np.linalg.norm(points - click_ras, axis=1).argmin()]])
    return Mask(sac.grid, box, np.ones(sac.grid.cropped(box).shape, bool))
