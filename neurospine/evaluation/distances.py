"""How far apart two outlines are. Neither mask may be empty."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from neurospine.evaluation.surfels import surface_elements
from neurospine.images import Mask
from neurospine.images.boxes import box_start, widened
from neurospine.images.grid import Floats


@dataclass(frozen=True)
class Distances:
    hd95_mm: float
    mean_surface_distance_mm: float
    surface_dice: float


def surface_distances(result: Mask, reference: Mask, tolerance_mm: float) -> Distances:
    """HD95 and the mean are between border voxels; surface Dice is weighted by area."""
    first, second = _Surface.of(result), _Surface.of(reference)
    gaps_mm = _nearest_mm(first.border, second.border), _nearest_mm(second.border, first.border)
    close_area = sum(
        one.areas[np.isfinite(_nearest_mm(one.elements, other.elements, tolerance_mm + 1e-6))].sum()
        for one, other in ((first, second), (second, first))
    )
    return Distances(
        hd95_mm=max(float(np.percentile(gaps, 95)) for gaps in gaps_mm),
        mean_surface_distance_mm=float(np.concatenate(gaps_mm).mean()),
        surface_dice=float(close_area / (first.areas.sum() + second.areas.sum())),
    )


@dataclass(frozen=True)
class _Surface:
    border: Floats
    elements: Floats
    areas: Floats

    @classmethod
    def of(cls, mask: Mask) -> "_Surface":
        """A single slice is treated as 2D: otherwise all of it would be border."""
        flat = mask.grid.shape.index(1) if 1 in mask.grid.shape else None
        spanned = np.arange(3) != flat
        box = widened(mask.box, spanned.astype(int))
        voxels = mask.within(box) if flat is None else mask.within(box).squeeze(flat)
        voxel_mm = mask.grid.voxel_mm[spanned]
        corner_mm = box_start(box)[spanned] * voxel_mm
        elements, areas = surface_elements(voxels, voxel_mm)
        return cls(_border_indices(voxels) * voxel_mm + corner_mm, elements + corner_mm, areas)


def _border_indices(voxels: NDArray[np.bool_]) -> NDArray[np.int64]:
    interior = voxels.copy()
    for axis in range(voxels.ndim):
        along = np.moveaxis(voxels, axis, 0)
        np.moveaxis(interior, axis, 0)[1:-1] &= along[:-2] & along[2:]
    return np.column_stack(np.unravel_index(np.flatnonzero(voxels ^ interior), voxels.shape))


def _nearest_mm(points: Floats, targets: Floats, within_mm: float = np.inf) -> Floats:
    tree = KDTree(targets, balanced_tree=False, compact_nodes=False)
    return tree.query(points, distance_upper_bound=within_mm)[0]
