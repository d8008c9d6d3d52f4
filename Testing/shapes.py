"""Grids and masks whose answers are known, and strategies that draw arbitrary ones."""

import numpy as np
from hypothesis import strategies
from scipy import ndimage
from scipy.spatial.transform import Rotation

from neurospine.images import Grid, Mask


def centred_grid(side_mm=64, spacing=(1.0, 1.0, 1.0), degrees=(0, 0, 0)):
    """A cube about the origin, with a voxel centre on it. `spacing` is in i, j, k order."""
    size = np.ceil(side_mm / np.array(spacing) / 2).astype(int) * 2 + 1
    axes = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() * spacing
    return Grid.from_ijk_to_ras(tuple(size[::-1]), np.column_stack([axes, -axes @ (size - 1) / 2]))


def ellipsoid(grid, semi_axes_mm, centre_ras=(0, 0, 0)):
    points = grid.to_ras(np.moveaxis(np.indices(grid.shape), 0, -1))
    return Mask.from_array((((points - centre_ras) / semi_axes_mm) ** 2).sum(-1) <= 1, grid)


def block(grid, start, sides):
    """A box of voxels, by array index."""
    voxels = np.zeros(grid.shape, bool)
    voxels[tuple(slice(low, low + side) for low, side in zip(start, sides, strict=True))] = True
    return Mask.from_array(voxels, grid)


def blobs(grid, seed, fraction=0.2):
    """Smooth random shapes that fill a fraction of the grid."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(grid.shape), 2)
    return Mask.from_array(noise > np.quantile(noise, 1 - fraction), grid)


def dice(first, second):
    return 2 * (first & second).count / (first.count + second.count)


def triples(low, high):
    return strategies.tuples(*[strategies.floats(low, high)] * 3)


seeds = strategies.integers(0, 2**16)
grids = strategies.builds(centred_grid, strategies.just(24), triples(0.8, 3), triples(-180, 180))
