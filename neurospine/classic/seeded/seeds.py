"""Where a reader has said that the lesion is, and is not."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from neurospine.errors import InputError
from neurospine.images import Grid, Mask, format_point
from neurospine.images.boxes import box_between, box_shape
from neurospine.images.grid import Floats

Marks = Mask | ArrayLike
"""Painted voxels, or RAS points."""

MIN_STROKE_VOXELS = 10
"""Fewer seeds are a click, and too few to learn from."""

_STROKE_STEP_MM = 0.4


def stroke(corners_ras: ArrayLike) -> Floats:
    """Closely spaced points along the line that joins some points in turn."""
    corners = np.reshape(corners_ras, (-1, 3)).astype(float)
    steps = np.ceil(np.linalg.norm(np.diff(corners, axis=0), axis=1) / _STROKE_STEP_MM).astype(int)
    legs = map(np.linspace, corners, corners[1:], steps, [False] * len(steps))
    return np.concatenate([*legs, corners[-1:]])


def voxels_at(points_ras: Floats, grid: Grid) -> Mask:
    """The voxels that hold any of the points."""
    indices = np.floor(grid.to_index(points_ras) + 0.5).astype(int)
    indices = indices[((indices >= 0) & (indices < grid.shape)).all(1)]
    if not len(indices):
        return Mask.empty(grid)
    box = box_between(indices.min(0), indices.max(0) + 1)
    voxels = np.zeros(box_shape(box), bool)
    voxels[tuple((indices - indices.min(0)).T)] = True
    return Mask(grid, box, voxels)


def touching(mask: Mask, seeds: Mask) -> Mask:
    """The connected pieces of a mask that hold a seed."""
    if not (start := mask & seeds):
        return start
    numbered, count = ndimage.label(mask.voxels, np.ones((3, 3, 3)))
    kept = np.zeros(count + 1, bool)
    kept[numbered[start.within(mask.box)]] = True
    return Mask.from_array(kept[numbered], mask.grid, mask.box)


@dataclass(frozen=True)
class Seeds:
    """Voxels inside and outside the lesion. Either may be empty."""

    inside: Mask
    outside: Mask

    @classmethod
    def on(cls, grid: Grid, inside: Marks = (), outside: Marks = ()) -> Self:
        """Refuses seeds that lie outside the scan. Where the two kinds cross, neither counts."""
        said_in, said_out = _checked(inside, grid, "inside"), _checked(outside, grid, "outside")
        seeds = cls(said_in - said_out, said_out - said_in)
        if (said_in and not seeds.inside) or (said_out and not seeds.outside):
            raise InputError("The same place is marked as both inside and outside. Move one of the seeds.")
        return seeds


def _checked(marks: Marks, grid: Grid, kind: str) -> Mask:
    points = marks.points_ras if isinstance(marks, Mask) else np.asarray(marks, float)
    if (points.size and points.shape[-1:] != (3,)) or not np.isfinite(points).all():
        raise InputError(f"The {kind} seeds are not points. Give R, A and S in millimetres for each.")
    points = points.reshape(-1, 3)
    indices = grid.to_index(points) + 0.5
    astray = points[((indices < 0) | (indices >= grid.shape)).any(1)]
    if len(astray):
        raise InputError(
            f"The {kind} seed at {format_point(astray[0])} lies outside the scan. Place it on the scan."
        )
    return voxels_at(points, grid)
