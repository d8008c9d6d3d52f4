"""Find the vertebrae as one ordered chain.

Each voxel votes for its vertebra's centre, so along the spine the votes pile up once for each vertebra.
The chain is the run of centres and levels that best explains those piles, at the spacings that such
levels usually have. It is found exactly, by dynamic programming.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from neurospine.images.grid import Floats
from neurospine.spine.levels import C1, L6, USUAL_GAP_MM, USUAL_VOLUME_ML

_PILE_MM, _NEIGHBOURHOOD_MM = 1.5, 15
_CURVE_MM, _MAX_STRETCH = 14, 2.2
_STATURES = 0.6, 0.75, 0.88, 1.0, 1.12
_STATURE_SPREAD, _GAP_SPREAD, _LEVEL_SPREAD = 0.12, 0.12, 1.5
_FAINT_SHARE = 0.04
_GAPS_MM = np.arange(6, 62)


@dataclass(frozen=True)
class Chain:
    """Centres as depths down the spine, and the usual gap at each for a patient of this size."""

    centres_mm: Floats
    gaps_mm: Floats


def depths_along_spine(votes_mm: Floats) -> tuple[Floats, Floats]:
    """How far down the spine's curve each (z, y, x) vote lies, and how far beside it."""
    heights = votes_mm[:, 0].astype(float) - votes_mm[:, 0].min()
    rows = np.round(heights).astype(int)

    def nearby(values: Floats | None) -> Floats:
        return ndimage.gaussian_filter1d(np.bincount(rows, values).astype(float), _CURVE_MM, mode="constant")

    # A straight line is fitted around each height, since an average would flatten the curve's ends.
    counts = nearby(None).clip(1e-9)
    middle = nearby(heights) / counts
    spread = nearby(heights**2) / counts - middle**2 + _PILE_MM**2
    means = np.array([nearby(across) for across in votes_mm.T[1:]]) / counts
    slopes = (
        np.array([nearby(heights * across) for across in votes_mm.T[1:]]) / counts - means * middle
    ) / spread
    curve = means + slopes * (np.arange(len(counts)) - middle)
    lengths = np.cumsum(np.sqrt(1 + (slopes**2).sum(0)).clip(max=_MAX_STRETCH))
    rise = np.interp(heights, np.arange(len(lengths)), lengths)
    return rise.max() - rise, np.linalg.norm(votes_mm[:, 1:] - curve.T[rows], axis=1)


def fit_chain(depths_mm: Floats, levels: NDArray[np.floating], vote_ml: float) -> Chain:
    """The best chain for votes of `vote_ml` each. It is empty if they do not pile up anywhere."""
    rows = np.round(depths_mm).astype(int)

    def piled(weights: NDArray[np.floating] | None) -> Floats:
        tally = np.bincount(rows, weights).astype(float)
        return ndimage.gaussian_filter1d(tally, _PILE_MM, mode="constant") * _PILE_MM * np.sqrt(2 * np.pi)

    piles = piled(None)
    voted_levels = piled(levels) / piles.clip(1e-6)
    ml_per_mm = ndimage.gaussian_filter1d(np.bincount(rows) * vote_ml, _NEIGHBOURHOOD_MM)
    values = np.arange(C1, L6 + 1)
    candidates = []
    for stature in _STATURES:
        gaps_mm = USUAL_GAP_MM[values] * stature
        expected_ml = np.maximum(USUAL_VOLUME_ML[values, None] * stature**3, gaps_mm[:, None] * ml_per_mm)
        shares = piles * vote_ml / expected_ml
        doubts = _misfit((voted_levels - values[:, None]) / _LEVEL_SPREAD) * shares.clip(max=0.5)
        rewards = np.log((shares.clip(max=1) / _FAINT_SHARE).clip(0.1)) - doubts
        # A smaller spine fits more centres into the same length, and must not win by that alone.
        score, centres, chosen = _best_path(rewards * stature, gaps_mm)
        score -= float(_misfit(np.log(stature) / _STATURE_SPREAD))
        candidates.append((score, Chain(centres, gaps_mm[chosen])))
    score, chain = max(candidates, key=lambda candidate: candidate[0])
    return chain if score > 0 else Chain(np.empty(0), np.empty(0))


def _misfit(deviations: Floats) -> Floats:
    """Heavy-tailed, since a fracture or a poor vote may be far out."""
    return 3 * np.log1p(deviations**2 / 5)


def _best_path(rewards: Floats, gaps_mm: Floats) -> tuple[float, Floats, NDArray[np.intp]]:
    """The score, depths and level indices of the best run. `rewards` is (level, depth in mm)."""
    depths = np.arange(rewards.shape[1])
    earlier = depths[:, None] - _GAPS_MM
    scores, previous = rewards.copy(), np.full(rewards.shape, -1)
    for level in range(1, len(rewards)):
        spacing = _misfit(np.log(_GAPS_MM / gaps_mm[level - 1]) / _GAP_SPREAD)
        arrivals = np.where(earlier >= 0, scores[level - 1, earlier.clip(0)] - spacing, -np.inf)
        best = arrivals.argmax(1)
        continued = arrivals[depths, best] > 0
        scores[level, continued] += arrivals[depths, best][continued]
        previous[level, continued] = earlier[depths, best][continued]
    level, depth = (int(index) for index in np.unravel_index(scores.argmax(), scores.shape))
    path = [(level, depth)]
    while (depth := previous[level, depth]) >= 0:
        level -= 1
        path.append((level, depth))
    chosen, centres = np.array(path[::-1]).T
    return float(scores.max()), centres.astype(float), chosen
