"""Boxes of voxels, as tuples of slices that index an array directly."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

Box = tuple[slice, ...]
EMPTY_BOX: Box = (slice(0, 0),) * 3


def box_between(start: ArrayLike, stop: ArrayLike) -> Box:
    """The box from `start` up to, but without, `stop`. It is empty where they cross."""
    pairs = zip(np.ravel(start).tolist(), np.ravel(stop).tolist(), strict=True)
    return tuple(slice(int(low), int(max(low, high))) for low, high in pairs)


def box_start(box: Box) -> NDArray[np.int64]:
    return np.array([side.start for side in box])


def box_stop(box: Box) -> NDArray[np.int64]:
    return np.array([side.stop for side in box])


def box_shape(box: Box) -> tuple[int, ...]:
    return tuple(side.stop - side.start for side in box)


def is_empty(box: Box) -> bool:
    return 0 in box_shape(box)


def shifted(box: Box, offset: ArrayLike) -> Box:
    return box_between(box_start(box) + np.asarray(offset), box_stop(box) + np.asarray(offset))


def widened(box: Box, margin: ArrayLike) -> Box:
    return box_between(box_start(box) - np.asarray(margin), box_stop(box) + np.asarray(margin))


def overlap(first: Box, second: Box) -> Box:
    return box_between(
        np.maximum(box_start(first), box_start(second)), np.minimum(box_stop(first), box_stop(second))
    )


def enclosing(boxes: Iterable[Box]) -> Box:
    """The smallest box around all those that hold anything."""
    filled = [box for box in boxes if not is_empty(box)] or [EMPTY_BOX]
    return box_between(
        np.min([box_start(box) for box in filled], 0), np.max([box_stop(box) for box in filled], 0)
    )


def bounding_box(voxels: NDArray[np.generic]) -> Box:
    """The smallest box around the non-zero voxels of a 3D array."""
    slices = np.flatnonzero(voxels.any(axis=(1, 2)))
    if not len(slices):
        return EMPTY_BOX
    shadow = np.asarray(voxels[slices[0] : slices[-1] + 1].any(axis=0))
    rows, columns = np.flatnonzero(shadow.any(axis=1)), np.flatnonzero(shadow.any(axis=0))
    return tuple(slice(int(along[0]), int(along[-1]) + 1) for along in (slices, rows, columns))


def paste(source: NDArray[np.generic], source_box: Box, target: NDArray[np.generic], target_box: Box) -> None:
    """Copy the voxels that two arrays share, given the box that each covers on one grid."""
    shared = overlap(source_box, target_box)
    if not is_empty(shared):
        target[shifted(shared, -box_start(target_box))] = source[shifted(shared, -box_start(source_box))]
