"""How far apart two outlines are. Neither mask may be empty."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from neurospine.evaluation.surfels import surface_elements
from neurospine.images import Grid, Mask
from neurospine.images.boxes import box_start, widened
from neurospine.images.grid import Floats

Indices = NDArray[np.intp]

_PROBED_VOXELS = 3


@dataclass(frozen=True)
class Distances:
    hd95_mm: float
    mean_surface_distance_mm: float
    surface_dice: float


def surface_distances(result: Mask, reference: Mask, tolerance_mm: float) -> Distances:
    """HD95 and the mean are between border voxels; surface Dice is weighted by area."""
    first, second = _Surface.of(result), _Surface.of(reference)
    both_ways, voxel_mm = ((first, second), (second, first)), result.grid.voxel_mm[_spanned(result.grid)]
    gaps_mm = [_nearest_mm(one.border, other.border, voxel_mm) for one, other in both_ways]
    close_area = sum(
        one.areas[np.isfinite(_nearest_mm(one.elements, other.elements, voxel_mm, tolerance_mm + 1e-6))].sum()
        for one, other in both_ways
    )
    return Distances(
        hd95_mm=max(float(np.percentile(gaps, 95)) for gaps in gaps_mm),
        mean_surface_distance_mm=float(np.concatenate(gaps_mm).mean()),
        surface_dice=float(close_area / (first.areas.sum() + second.areas.sum())),
    )


@dataclass(frozen=True)
class _Surface:
    """`border` and `elements` are indices: (axis, point)."""

    border: Indices
    elements: Indices
    areas: Floats

    @classmethod
    def of(cls, mask: Mask) -> "_Surface":
        spanned = _spanned(mask.grid)
        box = widened(mask.box, spanned.astype(int))
        voxels = mask.within(box).squeeze(tuple(np.flatnonzero(~spanned)))
        corner = box_start(box)[spanned, None]
        elements, areas = surface_elements(voxels, mask.grid.voxel_mm[spanned])
        return cls(_border_indices(voxels) + corner, elements + corner, areas)


def _spanned(grid: Grid) -> NDArray[np.bool_]:
    """The axes that count. A single slice is treated as 2D: otherwise all of it would be border."""
    return np.arange(3) != (grid.shape.index(1) if 1 in grid.shape else None)


def _border_indices(voxels: NDArray[np.bool_]) -> Indices:
    interior = voxels.copy()
    for axis in range(voxels.ndim):
        along = np.moveaxis(voxels, axis, 0)
        np.moveaxis(interior, axis, 0)[1:-1] &= along[:-2] & along[2:]
    return np.array(np.unravel_index(np.flatnonzero(voxels ^ interior), voxels.shape))


def _nearest_mm(points: Indices, targets: Indices, voxel_mm: Floats, within_mm: float = np.inf) -> Floats:
    """Infinite beyond `within_mm`. Most targets are close, and looking there beats searching a tree."""
    probed_mm = min(within_mm, _PROBED_VOXELS * voxel_mm.min())
    low = np.minimum(points.min(1), targets.min(1))[:, None] - _PROBED_VOXELS
    is_target = np.zeros(np.maximum(points.max(1), targets.max(1)) - low[:, 0] + _PROBED_VOXELS + 1, bool)
    is_target[tuple(targets - low)] = True
    steps = np.indices([2 * _PROBED_VOXELS + 1] * len(points)).reshape(len(points), -1).T - _PROBED_VOXELS
    lengths_mm = np.linalg.norm(steps * voxel_mm, axis=1)
    gaps_mm, left = np.full(points.shape[1], np.inf), np.arange(points.shape[1])
    places = np.ravel_multi_index(tuple(points - low), is_target.shape)
    for length_mm in np.unique(lengths_mm[lengths_mm <= probed_mm]):
        found = np.zeros(len(left), bool)
        for step in steps[lengths_mm == length_mm] @ is_target.strides:
            found |= is_target.take(places + step)
        gaps_mm[left[found]] = length_mm
        left, places = left[~found], places[~found]
    if within_mm > probed_mm and len(left):
        tree = KDTree(targets.T * voxel_mm, balanced_tree=False, compact_nodes=False)
        gaps_mm[left] = tree.query(points.T[left] * voxel_mm, distance_upper_bound=within_mm)[0]
    return gaps_mm
