"""A shaded 3D picture of masks, by casting rays through them, which needs no display or GPU."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from neurospine.aneurysm.geometry.neck import Neck
from neurospine.aneurysm.geometry.surface import Field
from neurospine.images import Grid, Mask, resample
from neurospine.images.boxes import box_start, widened
from neurospine.images.grid import Floats

_RAYS, _DEPTH_STEPS = 128, 96
_SHADING_BLUR_VOXELS = 1.2
_LIGHT = np.array([-0.35, -0.45, -0.82])
"""Towards the lamp, as (right, down, away)."""
_PLANE_OPACITY = 0.45


def shaded(
    screen: Grid,
    lumen: Field,
    layers: Sequence[tuple[Mask, Sequence[float]]],
    plane: tuple[Neck, float, Sequence[float]] | None,
) -> NDArray[np.uint8]:
    """A lumen in the cube around a square slice, in its masks' colours, and a see-through disc."""
    field, field_grid = lumen
    axes = screen.ijk_to_ras[:3, :3] / screen.spacing
    side_mm = screen.size[0] * screen.spacing[0]
    flat = screen.to_ras(np.moveaxis(np.indices(screen.shape), 0, -1))[0]
    depths_mm = _depths_mm(screen, field, field_grid, side_mm)
    seen = np.isfinite(depths_mm)
    points = flat[seen] + np.outer(depths_mm[seen], axes[:, 2])
    indices = field_grid.to_index(points).T

    slopes = np.gradient(ndimage.gaussian_filter(field, _SHADING_BLUR_VOXELS, truncate=3))
    at_points = np.column_stack([ndimage.map_coordinates(slope, indices, order=1) for slope in slopes[::-1]])
    normals = -at_points @ np.linalg.inv(field_grid.ijk_to_ras[:3, :3])
    lit = (normals @ axes @ _LIGHT / np.linalg.norm(normals, axis=1).clip(1e-6)).clip(0)
    nearness = [_shares(mask, points) for mask, _ in layers]
    colours = np.array([rgb for _, rgb in layers])[np.argmax(nearness, 0)]
    pixels = np.zeros((*seen.shape, 3))
    haze = 1 - 0.5 * (depths_mm[seen] / side_mm).clip(0)
    pixels[seen] = colours * ((0.25 + 0.75 * lit) * haze)[:, None] + 0.25 * lit[:, None] ** 30
    if plane:
        neck, radius_mm, rgb = plane
        plane_depths_mm = -neck.heights_mm(flat) / (axes[:, 2] @ neck.normal_ras)
        offsets = flat + plane_depths_mm[..., None] * axes[:, 2] - neck.origin_ras
        in_front = (np.linalg.norm(offsets, axis=-1) < radius_mm) & (plane_depths_mm < depths_mm)
        pixels[in_front] += _PLANE_OPACITY * (np.array(rgb) - pixels[in_front])
    return (255 * pixels.clip(0, 1)).astype(np.uint8)


def _shares(mask: Mask, points_ras: Floats) -> NDArray[np.float32]:
    """How much of each point's surroundings the mask fills."""
    box = widened(mask.box, 2)
    blurred = ndimage.uniform_filter(mask.within(box).view(np.uint8) * np.uint8(255), 3)
    return ndimage.map_coordinates(
        blurred, (mask.grid.to_index(points_ras) - box_start(box)).T, np.float32, 1
    )


def _depths_mm(screen: Grid, field: NDArray[np.float32], field_grid: Grid, side_mm: float) -> Floats:
    """How far behind the screen each ray first meets the surface; infinite if it never does."""
    step_mm = side_mm / _DEPTH_STEPS
    zoom = (screen.size[0] - 1) / (_RAYS - 1)
    to_ras = screen.ijk_to_ras * (zoom, zoom, step_mm / screen.spacing[2], 1)
    to_ras[:3, 3] -= to_ras[:3, 2] * _DEPTH_STEPS / 2
    rays = resample(field_grid.image(field), Grid.from_ijk_to_ras((_DEPTH_STEPS, _RAYS, _RAYS), to_ras))
    # Interpolating between fewer rays, as two matrix products, is several times quicker than casting all.
    gaps = np.abs(np.arange(screen.size[0])[:, None] / zoom - np.arange(_RAYS))
    spread = (1 - gaps).clip(0).astype(np.float32)
    values = spread @ rays @ spread.T
    values[0] = 0
    first = (values > 0.5).argmax(0)[None]
    before, after = (np.take_along_axis(values, step, 0)[0] for step in (first - 1, first))
    steps = first[0] - (after - 0.5) / (after - before).clip(1e-6)
    return np.where(first[0], (steps - _DEPTH_STEPS / 2) * step_mm, np.inf)
