"""How well an image fits a reference, judged in a few hundred small patches, which takes milliseconds.

Within a patch one sequence is roughly a multiple of another, whatever their contrasts and bias fields.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy import ndimage

from neurospine.images.grid import Floats, Grid
from neurospine.images.motion import carried, mean_travel_mm

Values = NDArray[np.float32]

_TISSUE_CANDIDATES = 25_000
_INNER_SHARE = 0.6
_PATCH_COUNT, _MIN_PATCH_COUNT = 320, 30
_PATCH_SIDE, _STEP_MM = 4, 2.5
_UNMOVED = (slice(1, -1),) * 3
_CHANCE_PAIRINGS = 8


@dataclass(frozen=True)
class Fit:
    """`agreement` is the share of local detail that the images have in common, beyond chance.
    `offset_mm` is how far away it peaks, and is infinite if no peak is near."""

    agreement: float = 0.0
    offset_mm: float = np.inf


@dataclass(frozen=True)
class Probe:
    """Patches well inside the reference's tissue. Outlines are left out, since any two heads share those."""

    centre_ras: Floats
    middles_ras: Floats
    values: Values

    @classmethod
    def of(cls, reference: sitk.Image) -> Self:
        tissue = tissue_points(reference)
        centre, spread = tissue.mean(0), spread_of(tissue)
        reach = np.quantile(depths(tissue - centre, spread), _INNER_SHARE)
        random = np.random.default_rng(0)
        ball = random.standard_normal((_PATCH_COUNT, 3))
        ball *= (random.random(_PATCH_COUNT) ** (1 / 3) / np.linalg.norm(ball, axis=1))[:, None]
        middles = centre + reach * ball @ np.linalg.cholesky(spread).T
        return cls(centre, middles, _patches(reference, middles, _PATCH_SIDE, np.eye(4)))

    def travel_mm(self, motion: Floats) -> float:
        """How far a motion carries the tissue, on average."""
        return mean_travel_mm(self.middles_ras, motion)

    def fit(self, image: sitk.Image, motion: Floats) -> Fit:
        """Of `image` once it is carried by `motion`."""
        wider = _patches(image, self.middles_ras, _PATCH_SIDE + 2, motion)
        seen = (np.ptp(wider, axis=(1, 2, 3)) > 0) & (np.ptp(self.values, axis=(1, 2, 3)) > 0)
        if seen.sum() < _MIN_PATCH_COUNT:
            return Fit()
        fixed, wider = _standardised(self.values[seen]), wider[seen]
        # Edges count for more than noise does, but no few patches decide alone.
        weights = self.values[seen].std((1, 2, 3), dtype=float) * wider.std((1, 2, 3), dtype=float)
        weights = weights.clip(max=np.quantile(weights, 0.9))
        weights /= weights.sum()

        def shared(moving: Floats) -> Floats:
            return weights * np.einsum("ij,ij->i", fixed, moving) ** 2

        def nudged(step: int) -> Floats:
            cubes = (np.roll(wider, step, axis)[:, *_UNMOVED] for axis in (1, 2, 3))
            return np.column_stack([shared(_standardised(each)) for each in cubes])

        moving = _standardised(wider[:, *_UNMOVED])
        here, ahead, behind = shared(moving), nudged(1), nudged(-1)
        chance = np.mean([shared(np.roll(moving, 1 + turn, 0)).sum() for turn in range(_CHANCE_PAIRINGS)])
        arms = self.middles_ras[seen] - self.centre_ras
        offset_mm = _peak_mm(arms, (ahead - behind) / 2, 2 * here[:, None] - ahead - behind)
        return Fit(float(here.sum() - chance), offset_mm)


def _peak_mm(arms: Floats, slopes: Floats, bends: Floats) -> float:
    """The length of one Newton step in the six rigid parameters, each of which shifts every patch."""
    to_shift = np.concatenate([np.cross(np.eye(3), arms[:, None]), np.tile(np.eye(3), (len(arms), 1, 1))], 2)
    rows = to_shift.reshape(-1, 6)
    curvature = rows.T @ (bends.reshape(-1, 1) * rows)
    if np.linalg.eigvalsh(curvature).min() <= 0:
        return np.inf
    step = np.linalg.solve(curvature, rows.T @ slopes.ravel())
    return _STEP_MM * float(np.linalg.norm(to_shift @ step, axis=1).mean())


def _patches(image: sitk.Image, middles_ras: Floats, side: int, motion: Floats) -> Values:
    """Cubes of values along the R, A and S axes. Working in indices saves converting every point."""
    grid, back = Grid.of(image), np.linalg.inv(motion).astype(float)
    cube = (np.moveaxis(np.indices((side,) * 3), 0, -1) - (side - 1) / 2) * _STEP_MM
    offsets = grid.to_index(carried(cube, back)) - grid.to_index(back[:3, 3])
    middles = grid.to_index(carried(middles_ras, back))
    return values_at(image, middles.T[:, :, None, None, None] + np.moveaxis(offsets, -1, 0)[:, None])


def tissue_points(image: sitk.Image) -> Floats:
    """An even sample of the places that are brighter than the image's mean: the body, without the air."""
    voxels = sitk.GetArrayViewFromImage(image)
    grid = Grid.of(image)
    step_mm = (voxels.size * grid.voxel_volume_mm3 / _TISSUE_CANDIDATES) ** (1 / 3)
    strides = (step_mm / grid.voxel_mm).round().clip(1).astype(int)
    sample = voxels[tuple(slice(None, None, stride) for stride in strides)].astype(np.float32)
    sample = sample.clip(*np.quantile(sample.ravel()[::3], (0.01, 0.99)))
    return grid.to_ras(np.argwhere(sample >= min(sample.mean(), sample.max())) * strides)


def spread_of(points: Floats) -> Floats:
    """The covariance, widened by a millimetre so that it can always be inverted."""
    return np.cov(points.T, bias=True) + np.eye(3)


def depths(offsets: Floats, spread: Floats) -> Floats:
    """Distances from the centre, in standard deviations."""
    return np.sqrt(((offsets @ np.linalg.inv(spread)) * offsets).sum(-1))


def values_at(image: sitk.Image, indices: Floats) -> Values:
    """Interpolated, and NaN outside the image. The first axis of `indices` holds k, j and i."""
    voxels = sitk.GetArrayViewFromImage(image)
    return ndimage.map_coordinates(voxels, indices, np.float32, order=1, cval=np.nan)


def values_at_points(image: sitk.Image, points_ras: Floats) -> Values:
    return values_at(image, np.moveaxis(Grid.of(image).to_index(points_ras), -1, 0))


def _standardised(patches: Values) -> Floats:
    flat = patches.reshape(len(patches), -1).astype(float)
    flat -= flat.mean(1, keepdims=True)
    return flat / np.linalg.norm(flat, axis=1, keepdims=True).clip(np.finfo(float).tiny)
