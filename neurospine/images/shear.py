"""Grids whose axes are not at right angles: from rounded headers, or from a tilted CT gantry."""

import math

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from neurospine.images.grid import Grid
from neurospine.images.limits import check_size

ROUNDING_SKEW = 1e-4
_MAX_KEPT_SKEW = 0.01


def skew(axes: ArrayLike) -> float:
    """The largest cosine between two columns of a square matrix, which may be given flat."""
    side = math.isqrt(np.size(axes))
    columns = np.reshape(axes, (side, side))
    columns = columns / np.linalg.norm(columns, axis=0).clip(1e-30)
    return float(np.abs(columns.T @ columns - np.eye(side)).max())


def upright(image: sitk.Image, name: str) -> tuple[sitk.Image, list[str]]:
    """A 3D image on which lengths can be measured along the axes, and notes on what that took."""
    cosine = skew(image.GetDirection())
    degrees = np.degrees(np.arcsin(min(cosine, 1)))
    if cosine <= ROUNDING_SKEW:
        return image, []
    if cosine <= _MAX_KEPT_SKEW:
        return image, [f"the axes are {degrees:.2g}° off square, which is too little to matter."]
    grid = _upright_grid(Grid.of(image))
    check_size(f"{name}, once its tilt of {degrees:.0f}° is removed,", grid.size)
    voxels = sitk.GetArrayViewFromImage(image)[::4, ::4, ::4]
    air = float(voxels.min(where=np.isfinite(voxels), initial=np.nan_to_num(voxels).max()))
    straightened = sitk.Resample(
        image, grid.size, sitk.Transform(), sitk.sitkLinear, grid.origin, grid.spacing, grid.direction, air
    )
    note = f"the slices are tilted by {degrees:.0f}°, so the scan and its result lie on a straightened grid."
    return straightened, [note]


def _upright_grid(tilted: Grid) -> Grid:
    """The same slice planes and pixels, stacked squarely, and widened to lose nothing."""
    rotation, triangle = np.linalg.qr(tilted.ijk_to_ras[:3, :3])
    axes = rotation * triangle.diagonal()
    origin = tilted.ijk_to_ras[:3, 3]
    corners = (tilted.corners_ras() - origin) @ np.linalg.inv(axes).T
    start, stop = np.floor(corners.min(0) + 0.501), np.ceil(corners.max(0) + 0.499)
    return Grid.from_ijk_to_ras(tuple((stop - start)[::-1]), np.column_stack([axes, origin + axes @ start]))
