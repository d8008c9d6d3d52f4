"""What every method works on: a box of the scans, small enough to be quick, and its features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy import ndimage

from neurospine.classic.seeded.seeds import MIN_STROKE_VOXELS, Seeds, voxels_at
from neurospine.errors import InputError
from neurospine.images import Grid, Mask, resample
from neurospine.parallel import in_threads

Values = NDArray[np.float32]
Voxels = NDArray[np.bool_]

_MAX_VOXELS = 150_000
_DENOISING_MM, _CONTEXT_MM = 0.7, 2.5
_SAMPLE_COUNT = 400
_CONTRAST_VOTES = 100
_COVARIANCE_FLOOR = 0.05


def working_grid(region: Grid) -> Grid:
    """The region's own voxels, or coarser ones over the same box if they are too many."""
    size, spacing = np.array(region.size), np.array(region.spacing)
    coarse, step_mm = size, spacing.min()
    while coarse.prod() > _MAX_VOXELS:
        step_mm *= 1.05
        coarse = np.minimum(size, np.ceil(size * spacing / step_mm).astype(int))
    zoom = size / coarse
    to_region = np.vstack([np.column_stack([np.diag(zoom), (zoom - 1) / 2]), [0, 0, 0, 1]])
    return Grid.from_ijk_to_ras(tuple(coarse[::-1]), region.ijk_to_ras @ to_region)


def on_patch(seeds: Mask, grid: Grid) -> Voxels:
    """The voxels that hold a seed. Resampling would lose thin strokes on a coarser grid."""
    return voxels_at(seeds.points_ras, grid).within(grid.box)


def covariance(rows: Values) -> NDArray[np.float64]:
    """With a floor, since a few voxels understate how a lesion varies."""
    return np.cov(rows.T, ddof=0) + _COVARIANCE_FLOOR * np.eye(rows.shape[1])


def fisher(values: Values, lesion: Values, rest: Values) -> tuple[Values, float]:
    """The channels of the last axis as one, from 0 at `rest` to 1 at `lesion`, and its separation."""
    low, high = np.median(rest, 0), np.median(lesion, 0)
    direction = np.linalg.solve(covariance(lesion) + covariance(rest), high - low)
    separation = max(float(direction @ (high - low)), 1e-6)
    return (values - low) @ (direction / separation).astype(np.float32), separation


@dataclass(frozen=True, eq=False)
class Patch:
    """`values` has a channel for each image, z-scored within `tissue`, where the lesion may lie."""

    grid: Grid
    values: Values
    tissue: Voxels
    inside: Voxels
    outside: Voxels

    @classmethod
    def cut(
        cls, images: Sequence[sitk.Image], region: Grid, seeds: Seeds, within: Mask | None = None
    ) -> Self:
        grid = working_grid(region)
        values = np.stack(in_threads(lambda image: resample(image, grid, outside=np.nan), images))
        inside, outside = on_patch(seeds.inside, grid), on_patch(seeds.outside, grid)
        seen = np.isfinite(values)
        values[~seen] = 0
        tissue = np.asarray(seen.any(0))
        if within is not None:
            tissue &= within.onto(grid).within(grid.box) | inside
        if not (tissue.any() and np.ptp(values[:, tissue], axis=1).any()):
            raise InputError("The scan is blank around the seeds. Place them on the lesion.")
        for channel, known in zip(values, seen & tissue, strict=True):
            if known.any():
                channel -= channel[known].mean()
                channel /= channel[known].std() or 1
            channel *= known
        return cls(grid, values, tissue, inside, outside & ~inside)

    def smoothed(self, values: NDArray[np.generic], sigma_mm: float) -> Values:
        """A blur of the last three axes."""
        sigmas = sigma_mm / self.grid.voxel_mm
        return ndimage.gaussian_filter(values.astype(np.float32), sigmas, truncate=2.5, axes=(-3, -2, -1))

    @cached_property
    def features(self) -> Values:
        """A row for each voxel: each image denoised, and the mean of its surroundings."""
        scales = [self.smoothed(self.values, sigma_mm) for sigma_mm in (_DENOISING_MM, _CONTEXT_MM)]
        return np.ascontiguousarray(np.concatenate(scales).reshape(2 * len(self.values), -1).T)

    @cached_property
    def lesion(self) -> Voxels:
        """Examples of the lesion: the inside seeds, a click's surroundings, or else the box's middle."""
        if np.count_nonzero(self.inside) >= MIN_STROKE_VOXELS:
            return self.inside
        examples = self.inside.copy()
        if not examples.any():
            examples[tuple(slice(2 * side // 5, 3 * side // 5 + 1) for side in examples.shape)] = True
        return ndimage.binary_dilation(examples, np.ones((3, 3, 3)), mask=self.tissue & ~self.outside)

    @cached_property
    def background(self) -> Voxels:
        """Examples of the rest: the outside seeds, and the tissue where the box ends."""
        rim = np.ones(self.grid.shape, bool)
        rim[tuple(slice(1, -1) if side > 4 else slice(None) for side in rim.shape)] = False
        examples = (self.outside | (rim & self.tissue)) & ~self.lesion
        return next(each for each in (examples, self.tissue & ~self.lesion, rim) if each.any())

    def sample(self, where: Voxels, count: int = _SAMPLE_COUNT) -> NDArray[np.intp]:
        """Rows of `features`, always the same ones. A small set is repeated, so that sets weigh alike."""
        return np.resize(np.random.default_rng(0).permutation(np.flatnonzero(where)), count)

    @cached_property
    def examples(self) -> tuple[NDArray[np.intp], Voxels]:
        """Rows of `features` to learn from, and whether each is lesion."""
        marked = self.outside if self.outside.any() else self.background
        rest = [self.sample(where, _SAMPLE_COUNT // 2) for where in (marked, self.background)]
        rows = np.concatenate([self.sample(self.lesion), *rest])
        return rows, np.arange(len(rows)) < _SAMPLE_COUNT

    @cached_property
    def contrast(self) -> Values:
        """The images as one, by Fisher's discriminant: the background is near 0 and the lesion near 1."""
        rows, is_lesion = self.examples
        denoised = self.features[:, : len(self.values)]
        contrast, _ = fisher(denoised, denoised[rows[is_lesion]], denoised[rows[~is_lesion]])
        return contrast.reshape(self.grid.shape).clip(-0.25, 1.25) * self.tissue

    def lesion_share(self, groups: NDArray[np.integer]) -> Values:
        """For each voxel, how far its group is lesion: by its examples or, if they are few, its contrast."""
        rows, is_lesion = self.examples
        flat = groups.ravel()
        count = partial(np.bincount, minlength=int(flat.max()) + 1)
        contrast = count(flat, self.contrast.ravel()) / count(flat, self.tissue.ravel()).clip(1)
        lesion = count(flat[rows], is_lesion) + _CONTRAST_VOTES * contrast.clip(0, 1)
        share = lesion / (count(flat[rows]) + _CONTRAST_VOTES)
        return share.astype(np.float32)[flat].reshape(self.grid.shape)
