"""The calibre of the parent artery, which the size ratio is taken against."""

import numpy as np
import SimpleITK as sitk

from neurospine.aneurysm.geometry.voxels import around, parts_meeting, touching
from neurospine.images import Mask
from neurospine.images.boxes import overlap, widened
from neurospine.images.grid import Floats

_REACH_MM = 12
_FURTHER_DIAMETERS = 1.5
_SHELL_VOXELS = 1.0


def parent_diameter_mm(sac: Mask, vessel: Mask, neck_ras: Floats, neck_radius_mm: float) -> float | None:
    """The mean of the widest adjoining artery's diameters at the neck's edge and 1.5 diameters further on.

    Each is that of the largest ball that fits there. It is None if too little artery is outlined.
    """
    grid = vessel.grid
    close = around(vessel, neck_ras, neck_radius_mm + _REACH_MM)
    artery = parts_meeting(close, touching(close, sac))
    if not artery:
        return None
    centres, radii_mm = _inscribed_balls(artery, sac)
    from_neck_mm = np.linalg.norm(centres - neck_ras, axis=1)
    shell_mm = _SHELL_VOXELS * max(grid.spacing)

    def widest(gaps_mm: Floats) -> int | None:
        there = np.flatnonzero(np.abs(gaps_mm) <= shell_mm / 2)
        return int(there[radii_mm[there].argmax()]) if len(there) else None

    first = widest(from_neck_mm - radii_mm - neck_radius_mm)
    if first is None:
        return None
    further_mm = 2 * _FURTHER_DIAMETERS * radii_mm[first]
    gaps_mm = np.linalg.norm(centres - centres[first], axis=1) - further_mm
    second = widest(np.where(from_neck_mm > from_neck_mm[first] + further_mm / 3, gaps_mm, np.inf))
    return None if second is None else float(radii_mm[first] + radii_mm[second])


def _inscribed_balls(artery: Mask, sac: Mask) -> tuple[Floats, Floats]:
    """Each voxel's centre, and its distance to the first voxel outside the lumen."""
    box = overlap(widened(artery.box, 1), artery.grid.box)  # The scan's edge is no wall.
    outside = artery.grid.cropped(box).image(~(artery.within(box) | sac.within(box)))
    distances = sitk.SignedMaurerDistanceMap(outside, squaredDistance=False, useImageSpacing=True)
    return artery.points_ras, sitk.GetArrayFromImage(distances)[artery.within(box)].astype(float)
