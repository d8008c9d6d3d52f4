"""A mask's surface as small elements, one for each cell of 2 x 2 x 2 voxels that it passes through."""

import functools
import itertools

import numpy as np
from numpy.typing import NDArray

from neurospine.images.grid import Floats

Corner = tuple[int, ...]
Edge = tuple[Corner, Corner]


def surface_elements(voxels: NDArray[np.bool_], voxel_mm: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Indices as (axis, element), and areas or, in 2D, lengths. `voxels` has an empty rim."""
    codes = voxels.view(np.uint8)
    for axis in range(voxels.ndim):
        along = np.moveaxis(codes, axis, 0)
        codes = np.moveaxis(along[:-1] | along[1:] * np.uint8(2 ** (2**axis)), 0, axis)
    areas = _areas(tuple(voxel_mm.tolist()))
    cells = np.flatnonzero((codes != 0) & (codes != len(areas) - 1))
    return np.array(np.unravel_index(cells, codes.shape)), areas[codes.ravel()[cells]]


@functools.lru_cache(maxsize=8)
def _areas(voxel_mm: tuple[float, ...]) -> Floats:
    """The area of the marching-cubes surface in a cell, for each pattern of its corners."""
    codes, facets = _facets(len(voxel_mm))
    sides = (facets[:, 1:] - facets[:, :1]) * voxel_mm
    sizes = np.sqrt(np.linalg.det(sides @ sides.transpose(0, 2, 1))) / (len(voxel_mm) - 1)
    return np.bincount(codes, sizes, minlength=2 ** (2 ** len(voxel_mm))).astype(float)


@functools.cache
def _facets(dimensions: int) -> tuple[NDArray[np.int64], Floats]:
    """Every pattern's triangles, or in 2D its lines: their patterns, and their corners."""
    corners = [corner[::-1] for corner in itertools.product((0, 1), repeat=dimensions)]
    codes, facets = [], []
    for code in range(2 ** len(corners)):
        inside = {corner for bit, corner in enumerate(corners) if code >> bit & 1}
        for cluster in _clusters(min(inside, set(corners) - inside, key=len)):
            pieces = _around(tuple(sorted(cluster)))
            codes += [code] * len(pieces)
            facets.append(pieces)
    return np.array(codes), np.concatenate(facets)


@functools.cache
def _around(cluster: tuple[Corner, ...]) -> Floats:
    """The facets that cut some joined corners off from the rest."""
    cut = [(corner, other) for corner in cluster for other in _neighbours(corner) if other not in cluster]
    return _triangles(_ring(cut)) if len(cluster[0]) == 3 else np.mean(cut, axis=1)[None]


def _neighbours(corner: Corner) -> list[Corner]:
    return [(*corner[:axis], 1 - corner[axis], *corner[axis + 1 :]) for axis in range(len(corner))]


def _clusters(corners: set[Corner]) -> list[set[Corner]]:
    clusters: list[set[Corner]] = []
    for corner in sorted(corners):
        touching = [cluster for cluster in clusters if cluster.intersection(_neighbours(corner))]
        clusters = [*(cluster for cluster in clusters if cluster not in touching), {corner}.union(*touching)]
    return clusters


def _ring(cut: list[Edge]) -> Floats:
    """The cut edges' midpoints in order: each shares a face of the cell with the next."""
    ring, rest = cut[:1], cut[1:]
    while rest:
        ring.append(
            next(
                edge
                for edge in rest
                if any(len(set(side)) == 1 for side in zip(*ring[-1], *edge, strict=True))
            )
        )
        rest.remove(ring[-1])
    return np.mean(ring, axis=1)


def _triangles(ring: Floats) -> Floats:
    """A ring that is not flat can be filled in several ways; marching cubes takes the fan of most area."""
    count = len(ring)
    fan = np.array([(0, step, step + 1) for step in range(1, count - 1)], int)
    fans = np.stack([np.roll(ring, -apex, axis=0)[fan] for apex in range(count)])
    normals = np.cross(fans[:, :, 1] - fans[:, :, 0], fans[:, :, 2] - fans[:, :, 0])
    return fans[np.linalg.norm(normals, axis=2).sum(1).argmax()]
