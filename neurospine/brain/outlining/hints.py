"""Rank the faint peaks of the first network's tumour map by how much they look like an enhancing focus."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from neurospine.images import Mask, Point, as_point

Volume = NDArray[np.float32]

_MIN_PROBABILITY, _PEAK_WIDTH_VOXELS = 0.01, 7
_NEIGHBOURS = np.argwhere(np.ones((3, 3, 3))) - 1
_MIN_FLAIR_Z = 0.25
"""Vessels enhance too, but are dark on FLAIR."""
_TELLING_Z = 1.5
"""Signal above this makes a tumour no likelier."""


def ranked_hints(in_tumour: Volume, images: Mapping[str, Volume], brain: Mask, settled: Mask) -> list[Point]:
    """The likeliest first, outside what is `settled`. The volumes are on the masks' grid."""
    if "t1c" not in images:
        return []
    grid, inside = brain.grid, brain.within(brain.grid.box)
    highest = in_tumour == ndimage.maximum_filter(in_tumour, _PEAK_WIDTH_VOXELS)
    peaks = np.argwhere(highest & (in_tumour > _MIN_PROBABILITY) & (brain - settled).within(grid.box))
    around = tuple((peaks[:, None] + _NEIGHBOURS).clip(0, np.subtract(grid.shape, 1)).transpose(2, 0, 1))

    def z_scores(sequence: str, missing: float) -> Volume:
        if sequence not in images:
            return np.full(len(peaks), missing, np.float32)
        values = images[sequence][inside]
        return (images[sequence][around].mean(1) - values.mean()) / (values.std() + 1e-9)

    enhancement, flair = z_scores("t1c", 0) - z_scores("t1", 0), z_scores("flair", _TELLING_Z)
    evidence = np.log(in_tumour[*peaks.T]) + 2 * enhancement.clip(max=_TELLING_Z) + flair.clip(max=_TELLING_Z)
    order = np.argsort(-evidence, kind="stable")
    return [as_point(grid.to_ras(peaks[index])) for index in order if flair[index] > _MIN_FLAIR_Z]
