"""Lesion-wise Dice as in BraTS 2023: every lesion counts the same, and so does every false one."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from neurospine.images import Mask
from neurospine.images.boxes import overlap, widened

_DILATIONS = 3
_ALL_NEIGHBOURS = np.ones((3, 3, 3))
_MAX_IGNORED_MM3 = 50


def lesion_wise_dice(result: Mask, reference: Mask) -> float | None:
    """For masks that are not empty. None if the reference has only specks, and the result nothing false."""
    surroundings = _dilated(reference)
    true, near = reference.within(surroundings.box), result.within(surroundings.box) & surroundings.voxels
    numbered, lesion_count = ndimage.label(surroundings.voxels, _ALL_NEIGHBOURS)
    tally = partial(np.bincount, minlength=lesion_count + 1)
    true_counts, shared_counts = tally(numbered[true]), tally(numbered[true & near])
    lesions = numbered[near].astype(np.int64)

    numbered, piece_count = ndimage.label(result.voxels, _ALL_NEIGHBOURS)
    pieces = numbered[result.voxels & surroundings.within(result.box)]
    pairs = np.unique(lesions * (piece_count + 1) + pieces)
    lesion_of_pair, piece_of_pair = np.divmod(pairs, piece_count + 1)
    found_counts = tally(lesion_of_pair, np.bincount(numbered[result.voxels])[piece_of_pair])

    scored = true_counts * reference.grid.voxel_volume_mm3 > _MAX_IGNORED_MM3
    scores = 2 * shared_counts[scored] / (true_counts + found_counts)[scored]
    counted = len(scores) + piece_count - len(np.unique(piece_of_pair))
    return float(scores.sum() / counted) if counted else None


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
