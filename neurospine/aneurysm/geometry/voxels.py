"""Small operations on masks, in millimetres, that outlining and measuring share."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from neurospine.images import Mask
from neurospine.images.boxes import box_start, overlap, widened
from neurospine.images.grid import Floats


def chosen(mask: Mask, keep: NDArray[np.bool_]) -> Mask:
    """The voxels for which `keep`, in the order of `points_ras`, is true."""
    voxels = mask.voxels.copy()
    voxels[mask.voxels] = keep
    return Mask.from_array(voxels, mask.grid, mask.box)


def around(mask: Mask, point_ras: ArrayLike, reach_mm: float) -> Mask:
    """The voxels in a box about a point."""
    box = overlap(mask.box, mask.grid.box_around(point_ras, reach_mm))
    return Mask.from_array(mask.within(box), mask.grid, box)


def touching(mask: Mask, other: Mask) -> Mask:
    """The voxels of `mask` that share a face with `other`."""
    box = widened(mask.box, 1)
    return mask & Mask.from_array(ndimage.binary_dilation(other.within(box)), mask.grid, box)


def near(mask: Mask, other: Mask, reach_mm: float) -> Mask:
    """The voxels of `mask` within reach of those of `other`."""
    box = overlap(mask.box, widened(other.box, np.ceil(reach_mm / mask.grid.voxel_mm)))
    close = Mask.from_array(mask.within(box), mask.grid, box)
    return chosen(close, distances_mm(close.points_ras, other, reach_mm) <= reach_mm)


def distances_mm(points_ras: Floats, mask: Mask, limit_mm: float = np.inf) -> Floats:
    """From each point to the nearest voxel of a mask; infinite beyond the limit."""
    return KDTree(mask.points_ras).query(points_ras, distance_upper_bound=limit_mm + 1e-6)[0]


def nearest_part(mask: Mask, point_ras: ArrayLike, reach_mm: float) -> Mask:
    """The piece, joined by faces, that comes closest to a point. It is empty if none is within reach."""
    box = overlap(mask.box, mask.grid.box_around(point_ras, reach_mm))
    close = np.argwhere(mask.within(box)) + box_start(box)
    gaps_mm = np.linalg.norm(mask.grid.to_ras(close) - np.asarray(point_ras), axis=1)
    if not (gaps_mm <= reach_mm).any():
        return Mask.empty(mask.grid)
    numbered, _ = ndimage.label(mask.voxels)
    number = numbered[tuple(close[gaps_mm.argmin()] - box_start(mask.box))]
    return Mask.from_array(numbered == number, mask.grid, mask.box)


def parts_meeting(mask: Mask, other: Mask) -> Mask:
    """The pieces, joined by faces, that share a voxel with `other`."""
    if not mask:
        return mask
    numbered, count = ndimage.label(mask.voxels)
    met = np.zeros(count + 1, bool)
    met[numbered[other.within(mask.box) & mask.voxels]] = True
    return Mask.from_array(met[numbered], mask.grid, mask.box)


def on_edge(mask: Mask) -> bool:
    """Whether a mask reaches the outermost voxels of its grid."""
    return overlap(widened(mask.box, 1), mask.grid.box) != widened(mask.box, 1)
