"""Notice sequences that were given in each other's place, from their values inside the brain."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from neurospine.images import Mask, Scan
from neurospine.images.boxes import box_start
from neurospine.images.similarity import Values, values_at_points

_EVERY = 3
_MIN_POINTS = 500
_SWAPPED_SKEW = -0.2
_FLUID_SHARE = 0.05
_T2_FLUID_AT_LEAST, _FLAIR_FLUID_AT_MOST = 0.5, 1.45


def swap_notes(scans: Mapping[str, Scan], brain: Mask) -> list[str]:
    inside = ndimage.binary_erosion(brain.voxels[::_EVERY, ::_EVERY, ::_EVERY])
    points = brain.grid.to_ras(np.argwhere(inside) * _EVERY + box_start(brain.box))
    sampled = np.array([values_at_points(scan.image, points) for scan in scans.values()])
    sampled = sampled[:, (sampled > 0).all(0)]
    if sampled.shape[1] < _MIN_POINTS:
        return []
    values = dict(zip(scans, sampled / np.median(sampled, 1, keepdims=True), strict=True))
    findings = [*_t1_findings(values), *_t2_findings(values)]
    return [
        f"{finding} If so the result is wrong: check the sequences and run again." for finding in findings
    ]


def _t1_findings(values: Mapping[str, Values]) -> list[str]:
    if {"t1", "t1c"} <= values.keys() and _skew(values["t1c"] - values["t1"]) < _SWAPPED_SKEW:
        return ["T1 and T1c seem to be swapped: it is the T1 that enhances."]
    return []


def _t2_findings(values: Mapping[str, Values]) -> list[str]:
    if {"t2", "flair"} <= values.keys():
        swapped = _skew(values["t2"] - values["flair"]) < _SWAPPED_SKEW
        return ["T2 and FLAIR seem to be swapped: it is the FLAIR whose fluid is bright."] * swapped
    t1 = values.get("t1", values.get("t1c"))
    if t1 is None:
        return []
    fluid = t1 <= np.quantile(t1, _FLUID_SHARE)
    if "t2" in values and np.median(values["t2"][fluid]) < _T2_FLUID_AT_LEAST:
        return ["The T2 seems to be a FLAIR: its fluid is dark."]
    if "flair" in values and np.median(values["flair"][fluid]) > _FLAIR_FLUID_AT_MOST:
        return ["The FLAIR seems to be a T2: its fluid is bright."]
    return []


def _skew(differences: Values) -> float:
    """Positive where a few places are much brighter in the first image: vessels on T1c, or fluid on T2."""
    low, middle, high = np.quantile(differences, (0.01, 0.5, 0.99)).tolist()
    return float(np.log((high - middle + 1e-6) / (middle - low + 1e-6)))
