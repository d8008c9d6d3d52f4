"""How far a stroke spreads across the present outline: the default way to refine one.

A stroke speaks for the tissue that looks like it, about as far as it is long, and about as far from the
outline as it lies. Each cue adds to a voxel's log odds of changing sides.
"""

import numpy as np
from scipy import ndimage
from scipy.special import expit

from neurospine.classic.seeded.patch import Patch, Values, Voxels, covariance, fisher
from neurospine.images import Mask

WEIGHTS = {
    True: (-1.0, 1.5, -2.0, -1.4, 0.6, 2.0),
    False: (-1.6, 1.1, -2.7, -2.1, 0.4, 3.9),
}
"""For adding and for removing, in the order of `cues`. Set from logistic fits to training studies."""

_SHORTEST_STROKE_MM = 6
_SLACK_MM = 2
_APART_MM = 8
_REACH_RANGE_MM = 15, 40
_SURE_LOG_ODDS = 4


def reach_mm(stroke: Mask) -> float:
    """Nothing further from the stroke changes."""
    return float(np.clip(1.5 * np.linalg.norm(stroke.voxels.shape * stroke.grid.voxel_mm), *_REACH_RANGE_MM))


def spread(patch: Patch, region: Mask, adding: bool) -> Values:
    """The patch's tissue is what may change sides, and its inside seeds are the stroke."""
    score = expit(np.tensordot(np.array(WEIGHTS[adding], np.float32), cues(patch, region, adding), 1))
    if patch.outside.any():
        score *= _distance_mm(patch, patch.inside) < _distance_mm(patch, patch.outside)
    return score


def cues(patch: Patch, region: Mask, adding: bool) -> Values:
    """Distance from the stroke, likeness to it, depth past the outline, oddness, evidence and a constant."""
    from_stroke_mm = _distance_mm(patch, patch.inside)
    length_mm = np.linalg.norm(np.ptp(np.argwhere(patch.inside), axis=0) * patch.grid.voxel_mm)
    distance = np.log((from_stroke_mm + _SLACK_MM) / max(float(length_mm), _SHORTEST_STROKE_MM))

    outlined = region.onto(patch.grid).within(patch.grid.box)
    depth_mm = _distance_mm(patch, outlined == adding)
    depth = (depth_mm / (depth_mm[patch.inside].max() + _SLACK_MM)).clip(max=4)

    values = np.moveaxis(patch.smoothed(patch.values, 1), 0, -1)
    rest = patch.tissue & (from_stroke_mm > _APART_MM)
    marked = values[ndimage.binary_dilation(patch.inside, mask=patch.tissue)]
    others = values.reshape(-1, len(patch.values))[
        patch.sample(rest if rest.any() else patch.background, 2000)
    ]
    likeness, separation = fisher(values, marked, others)
    evidence = ((likeness - 0.5) * separation).clip(-_SURE_LOG_ODDS, _SURE_LOG_ODDS)
    likeness = patch.smoothed(likeness.clip(-1, 1.5), 1.5)

    offsets = values - marked.mean(0)
    precision = np.linalg.inv(covariance(marked))
    oddness = np.log1p(np.sqrt((offsets @ precision * offsets).sum(-1)))
    return np.array([distance, likeness, depth, oddness, evidence, np.ones_like(depth)], np.float32)


def _distance_mm(patch: Patch, to: Voxels) -> Values:
    if not to.any():
        return np.zeros(to.shape, np.float32)
    return ndimage.distance_transform_edt(~to, patch.grid.voxel_mm)
