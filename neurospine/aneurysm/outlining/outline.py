"""From a click to a sac on the scan's grid, cut from its artery by a plane."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from neurospine.aneurysm.geometry.neck import Neck, contact_disc, cut_at, move_neck
from neurospine.aneurysm.geometry.voxels import nearest_part, on_edge, parts_meeting, touching
from neurospine.aneurysm.inputs import Levels
from neurospine.aneurysm.outlining.artery import base_and_neck
from neurospine.aneurysm.outlining.clicks import off_vessel
from neurospine.aneurysm.outlining.search import Sighting, first_views, sightings
from neurospine.aneurysm.outlining.views import Viewer, lumen_of
from neurospine.images import Grid, Mask, Point, format_point
from neurospine.images.grid import Floats

_MIN_SHARE_OUTSIDE_ARTERY, _MAX_SHARE_OF_A_BEND = 0.22, 0.7
_SURE_CHANCE = 0.86
_SECOND_OPENING_SHARE, _OPENING_SHARE_OF_BORDER = 0.5, 0.08
_MIN_CUT_SAC_WIDENING = 1.15
_MAX_LOWERING_MM = 0.8
_MIN_WALL_SLACK_MM = 0.5


@dataclass(frozen=True)
class Outline:
    """What one click gave. `lumen` includes the sac, which is empty if the vessel there looks healthy."""

    sac: Mask
    lumen: Mask
    neck: Neck | None = None
    notes: tuple[str, ...] = ()


def outline(viewer: Viewer, click_ras: Point, levels: Levels) -> Outline:
    """A sac that holds the click, or else the vessel under it. Refuses a click that is on neither."""
    grid = viewer.scan.grid
    healthy, notes = None, [f"No aneurysm was found at {format_point(click_ras)}."]
    for view in first_views(viewer, click_ras, levels):
        for sighting in sightings(viewer, view, click_ras, levels):
            found = cut(sighting, grid)
            if _is_cut_off_vessel(found):
                notes.append(
                    f"The lumen at {format_point(click_ras)} runs out of the scan, so a sac could be missed."
                )
                break
            if not _stands_out(found, sighting):
                break
            if held := _holding(click_ras, found):
                return held
        healthy = healthy or nearest_part(lumen_of([view], grid), click_ras, _slack_mm(grid))
    if not healthy:
        raise off_vessel(click_ras, "no lumen was found there")
    return Outline(Mask.empty(grid), healthy, notes=(*notes, *view.notes))


def _stands_out(found: Outline, sighting: Sighting) -> bool:
    """The network may take a stretch of artery for a sac.

    Little of that lies outside the artery's tube, or else the network is unsure and it is open at both ends.
    """
    seen, view = sighting.sac, sighting.close
    share = found.sac.volume_mm3 / seen.volume_mm3
    if share <= _MIN_SHARE_OUTSIDE_ARTERY:
        return False
    is_sure = view.sac_chance[seen.box][seen.voxels].mean() > _SURE_CHANCE
    # A plane through a bend keeps far less than the network saw, or far more.
    is_bend = min(share, 1 / share) < _MAX_SHARE_OF_A_BEND and _opens_twice(seen, view.lumen)
    return is_sure or not (is_bend or _opens_twice(found.sac, found.lumen))


def _opens_twice(sac: Mask, lumen: Mask) -> bool:
    """Whether two openings are alike, and too large to be places where a dome merely touches a vessel."""
    first, second, *_ = *(opening.count for opening in touching(sac, lumen - sac).parts()), 0, 0
    border = sac.count - np.count_nonzero(ndimage.binary_erosion(sac.voxels))
    return bool(second > max(_SECOND_OPENING_SHARE * first, _OPENING_SHARE_OF_BORDER * border))


def _is_cut_off_vessel(found: Outline) -> bool:
    """A vessel that leaves the scan ends blindly, as a sac does, but is no wider than its opening."""
    sac = found.sac
    if not (sac and on_edge(sac)):
        return False
    disc = contact_disc(sac, found.lumen - sac)
    depth_mm = ndimage.distance_transform_edt(np.pad(sac.voxels, 1), sac.grid.voxel_mm).max()
    return not disc or bool(depth_mm < _MIN_CUT_SAC_WIDENING * disc.radius_mm)


def _slack_mm(grid: Grid) -> float:
    """How far outside the wall a click still counts."""
    return max(_MIN_WALL_SLACK_MM, 1.8 * max(grid.spacing))


def cut(sighting: Sighting, grid: Grid) -> Outline:
    """What was seen, on the scan's grid, with the sac parted from the artery at its neck."""
    close, views = sighting.close, [sighting.wide, sighting.close]
    lumen = lumen_of(views, grid)
    # The sac is widened into the background, so that the lumen alone decides where its wall is.
    elsewhere = (close.lumen - sighting.sac).within(close.grid.box)
    widened = ndimage.maximum_filter(sighting.sac.within(close.grid.box), 3) & ~elsewhere
    sac = Mask.from_probability(widened.astype(np.float32), close.grid, grid) & lumen
    base, neck = base_and_neck(sighting)
    if sac and neck:
        sac |= base.onto(grid) & lumen
        sac = cut_at(neck, sac, lumen - sac)
    return Outline(sac, parts_meeting(lumen, sac), neck, sighting.wide.notes)


def _holding(click_ras: Point, found: Outline) -> Outline | None:
    """The outline, stretched to a click just under its neck or in the blur of its wall; None if further."""
    sac, lumen, neck, notes = found.sac, found.lumen, found.neck, found.notes
    grid = sac.grid
    if sac.contains(click_ras):
        return found
    if not nearest_part(sac, click_ras, _MAX_LOWERING_MM + 2 * _slack_mm(grid)):
        return None
    voxel = np.floor(grid.to_index(click_ras) + 0.5)
    if neck and (depth_mm := -float(neck.heights_mm(grid.to_ras(voxel)))) > 0:
        # A voxel that the plane nearly reaches can join the sac without moving it.
        lowering_mm = depth_mm - 0.95 * neck.voxel_height_mm(grid)
        if lowering_mm > _MAX_LOWERING_MM:
            return None
        if lowering_mm > 0:
            sac, neck = (
                move_neck(sac, lumen - sac, neck, neck.raised(-lowering_mm)),
                neck.raised(-lowering_mm),
            )
        if lowering_mm > 0.05:
            where = format_point(click_ras)
            notes += (
                f"The click at {where} was under the neck, so that was lowered by {lowering_mm:.1f} mm.",
            )
    if not nearest_part(sac, click_ras, _slack_mm(grid)):
        return None
    bridge = _bridge(sac, voxel)
    sac |= neck.raised(-neck.voxel_height_mm(grid)).above(bridge) if neck else bridge
    return Outline(sac, lumen | sac, neck, notes)


def _bridge(sac: Mask, voxel: Floats) -> Mask:
    """The smallest box of voxels that joins one voxel to the sac."""
    points = sac.points_ras
    click_ras = sac.grid.to_ras(voxel)
    box = sac.grid.box_around([click_ras, points[np.linalg.norm(points - click_ras, axis=1).argmin()]])
    return Mask(sac.grid, box, np.ones(sac.grid.cropped(box).shape, bool))
