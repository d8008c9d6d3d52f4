"""The published method as it stands: the field labels bone from intensity alone, with no network."""

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from neurospine.classic import hmrf
from neurospine.errors import InputError
from neurospine.images import Box, Grid, Mask, Scan, format_point, resample
from neurospine.images.boxes import is_empty
from neurospine.progress import Progress, silent
from neurospine.spine.inputs import Calibration

DEFAULT_CLASSES = 4

_SMOOTHING = 0.7
_AIR_HU, _SOFT_HU, _BONE_HU = -250, 80, 190


def box_in(grid: Grid, corners_ras: ArrayLike | None) -> Box:
    """The voxels that cover some points, such as a box's two opposite corners; without any, all voxels."""
    if corners_ras is None:
        return grid.box
    corners = np.asarray(corners_ras, float)
    if corners.size < 6 or corners.size % 3 or not np.isfinite(corners).all():
        raise InputError("The box is not two points. Give two opposite corners, each as R, A and S in mm.")
    if is_empty(box := grid.box_around(corners)):
        spanned = grid.corners_ras()
        raise InputError(
            f"The box is flat or lies outside the scan, which spans {format_point(spanned.min(0))} to "
            f"{format_point(spanned.max(0))}. Give RAS millimetres, not voxel indices."
        )
    return box


def bone_by_intensity(
    scan: Scan,
    box: Box,
    calibration: Calibration,
    *,
    method: str = hmrf.DEFAULT_METHOD,
    classes: int = DEFAULT_CLASSES,
    edges: sitk.Image | None = None,
    progress: Progress = silent,
) -> Mask:
    """All bone in a box, ribs and hips included. Air is left out, or it would use up the classes."""
    values = scan.voxels[box]
    tissue = values > np.float32(calibration.from_hu(_AIR_HU))
    if not tissue.any():
        return Mask.empty(scan.grid)
    labelling = hmrf.fit(
        values,
        scan.grid.voxel_mm,
        classes,
        method=method,
        smoothing=_SMOOTHING,
        where=tissue,
        edges=None if edges is None else resample(edges, scan.grid.cropped(box)),
        progress=progress,
    )
    in_hu = labelling.mixture.rescaled(calibration.slope, calibration.intercept)
    is_bone = np.zeros(hmrf.OUTSIDE + 1, bool)
    is_bone[:classes] = (in_hu.means > _SOFT_HU) & (in_hu.means + in_hu.deviations > _BONE_HU)
    is_bone[classes - 1] |= in_hu.means[-1] + in_hu.deviations[-1] > _BONE_HU
    if not calibration.is_hu and not is_bone.any():  # The guess may have taken bone for soft tissue.
        is_bone[:classes] = in_hu.means > in_hu.means[-1] - _BONE_HU
    # Bone's class is broad, so it also wins the dark tail beyond the soft tissues.
    brightest_soft = np.float32(labelling.mixture.means[~is_bone[:classes]].max(initial=-np.inf))
    for kept, labels, layer in zip(
        tissue, labelling.labels, values, strict=True
    ):  # Slices stay in the cache.
        kept &= is_bone.take(labels) & (layer > brightest_soft)
    return Mask.from_array(tissue, scan.grid, box)
