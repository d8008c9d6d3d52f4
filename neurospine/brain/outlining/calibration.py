"""Where to draw each region's edge in the fine network's probabilities."""

import numpy as np
from numpy.typing import NDArray

_THRESHOLDS = 0.42, 0.5, 0.5
"""For WT, TC and ET. The network is too cautious about faint oedema."""

_WT_THRESHOLDS_BY_SLICE_MM = {1.5: _THRESHOLDS[0], 4.0: 0.58}
"""In thick slices, partial volume spreads bright oedema over its true edge."""

_NON_ENHANCING_CORE_THRESHOLD = 0.15
"""Where little enhances, it has only T2 signal by which to tell core from oedema, and is seldom sure."""

_MIN_ENHANCING_SHARE_OF_CORE = 0.25


def calibrated(probabilities: NDArray[np.float32], slice_mm: float = 1.0) -> list[NDArray[np.float32]]:
    """One focus's WT, TC and ET, rescaled so that each edge lies at one half. They still nest.

    `slice_mm` is the slice spacing of the finest sequence that shows oedema.
    """
    by_slice = _WT_THRESHOLDS_BY_SLICE_MM
    thresholds = [float(np.interp(slice_mm, list(by_slice), list(by_slice.values()))), *_THRESHOLDS[1:]]
    core_voxels, enhancing_voxels = (np.count_nonzero(region > 0.5) for region in probabilities[1:])
    if enhancing_voxels <= _MIN_ENHANCING_SHARE_OF_CORE * core_voxels:
        thresholds[1] = _NON_ENHANCING_CORE_THRESHOLD
    regions: list[NDArray[np.float32]] = []
    for probability, threshold in zip(probabilities, thresholds, strict=True):
        odds_for, odds_against = probability * (1 - threshold), (1 - probability) * threshold
        rescaled = (odds_for / (odds_for + odds_against)).astype(np.float32, copy=False)
        regions.append(np.minimum(rescaled, regions[-1]) if regions else rescaled)
    return regions
