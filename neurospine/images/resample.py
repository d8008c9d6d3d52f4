"""Carry an image onto another grid, touching only the voxels that the grid covers."""

from typing import Literal

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from neurospine.images.boxes import Box, is_empty, paste
from neurospine.images.grid import Grid

Interpolation = Literal["nearest", "linear", "cubic"]

_INTERPOLATORS = {"nearest": sitk.sitkNearestNeighbor, "linear": sitk.sitkLinear, "cubic": sitk.sitkBSpline}
_REACH_VOXELS = {"nearest": 1, "linear": 1, "cubic": 4}


def crop(image: sitk.Image, box: Box) -> sitk.Image:
    """A box of an image's voxels, where they were."""
    return Grid.of(image).cropped(box).image(sitk.GetArrayViewFromImage(image)[box])


def resample(
    image: sitk.Image, target: Grid, interpolation: Interpolation = "linear", outside: float = 0.0
) -> NDArray[np.float32]:
    """The image's values on `target`. Unless by nearest neighbour, a coarser grid gets averages."""
    source = Grid.of(image)
    if same_voxels := source.box_of(target):
        values = np.full(target.shape, outside, np.float32)
        paste(sitk.GetArrayViewFromImage(image), source.box, values, same_voxels)
        return values
    reach_mm = _REACH_VOXELS[interpolation] * max(source.spacing)
    needed = source.box_around(target.corners_ras(), reach_mm)
    if is_empty(needed):
        return np.full(target.shape, outside, np.float32)
    if interpolation != "nearest":
        image = _averaged(crop(image, needed), min(target.spacing))
    resampled = sitk.Resample(
        image,
        target.size,
        sitk.Transform(),
        _INTERPOLATORS[interpolation],
        target.origin,
        target.spacing,
        target.direction,
        float(outside),
        sitk.sitkFloat32,
    )
    return sitk.GetArrayFromImage(resampled)


def _averaged(image: sitk.Image, spacing_mm: float) -> sitk.Image:
    """Bin voxels up to `spacing_mm`, so that sampling does not alias noise."""
    if spacing_mm / min(image.GetSpacing()) < 1.99:
        return image
    # In one orientation the bins hold the same voxels however the file stored its axes.
    image = sitk.DICOMOrient(image, "LPS")
    sides = zip(image.GetSpacing(), image.GetSize(), strict=True)
    factors = [int(np.clip(spacing_mm / step + 0.01, 1, size)) for step, size in sides]
    return sitk.BinShrink(sitk.Cast(image, sitk.sitkFloat32), factors)
