"""Lesion-wise Dice as in BraTS 2023: every lesion counts the same, and so does every false one."""

import numpy as np
from numpy.typing import NDArray

from neurospine.images import Mask
from neurospine.images.boxes import box_start, box_stop, overlap, widened

_DILATIONS = 3
_MAX_IGNORED_MM3 = 50


def lesion_wise_dice(result: Mask, reference: Mask) -> float | None:
    """None where there is nothing to count: the reference has only specks, and the result nothing false."""
    pieces = result.parts()
    starts, stops = (
        np.reshape([end(piece.box) for piece in pieces], (-1, 3)) for end in (box_start, box_stop)
    )
    matched: set[int] = set()
    scores = []
    for surroundings in _dilated(reference).parts():
        near = ((starts < box_stop(surroundings.box)) & (stops > box_start(surroundings.box))).all(1)
        touching = [index for index in np.flatnonzero(near).tolist() if pieces[index] & surroundings]
        matched.update(touching)
        lesion, found = (
            reference & surroundings,
            Mask.union([pieces[index] for index in touching], result.grid),
        )
        if lesion.volume_mm3 > _MAX_IGNORED_MM3:
            scores.append(2 * (lesion & found).count / (lesion.count + found.count))
    counted = len(scores) + len(pieces) - len(matched)
    return sum(scores) / counted if counted else None


def _dilated(mask: Mask) -> Mask:
    """By the 18-neighbour element: the union of a 3 x 3 square in each of the three planes."""
    box = overlap(widened(mask.box, _DILATIONS), mask.grid.box)
    voxels = mask.within(box)
    for _ in range(_DILATIONS):
        along_k, along_j = _spread(voxels, 0), _spread(voxels, 1)
        voxels = _spread(along_k, 1) | _spread(along_k | along_j, 2)
    return Mask.from_array(voxels, mask.grid, box)


def _spread(voxels: NDArray[np.bool_], axis: int) -> NDArray[np.bool_]:
    spread = voxels.copy()
    source, target = np.moveaxis(voxels, axis, 0), np.moveaxis(spread, axis, 0)
    target[1:] |= source[:-1]
    target[:-1] |= source[1:]
    return spread
