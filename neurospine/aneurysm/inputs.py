"""What the network expects: a cube of 64 voxels a side at any zoom, and a blob where the click is."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurospine.images import Grid, Mask, Scan, resample

VIEW_VOXELS, GLANCE_VOXELS = 64, 48
"""A glance takes half the time, and serves to find a sac and its size."""
CLICK_SIGMA_VOXELS = 4

_SURROUNDINGS_MM, _SURROUNDINGS_STEP_MM = 56, 2.0
_CLICK_REACH_MM = 0.9
_QUARTILE_OF_DIFFERENCES = 0.4506
"""The lower quartile of the gap between two samples of unit Gaussian noise."""


def view_around(centre_ras: ArrayLike, side_mm: float, voxels: int = VIEW_VOXELS) -> Grid:
    return Grid.around(centre_ras, side_mm / voxels, side_mm / 2)


@dataclass(frozen=True)
class Levels:
    """The intensities around a click, which free the network from the scanner's scale.

    `dark` is the background, `bright` the lumen at the click, and `peak` the brightest structures nearby.
    """

    dark: float
    bright: float
    peak: float
    noise: float

    @classmethod
    def around(cls, scan: Scan, click_ras: ArrayLike) -> Self:
        """From a fixed number of samples, however large the scan. All are zero where it has no values."""
        around = _samples(scan, Grid.around(click_ras, _SURROUNDINGS_STEP_MM, _SURROUNDINGS_MM / 2))
        close = _samples(scan, Grid.around(click_ras, _CLICK_REACH_MM / 6, _CLICK_REACH_MM))
        gaps = np.abs(np.concatenate([np.diff(around, axis=axis).ravel() for axis in range(3)]))
        if any(np.isnan(values).all() for values in (close, gaps)):
            return cls(0, 0, 0, 0)
        dark, peak = np.nanpercentile(around, (50, 99.8)).tolist()
        # The lower quartile ignores the steps between tissues, even where there are many.
        noise = float(np.nanpercentile(gaps, 25)) / _QUARTILE_OF_DIFFERENCES
        return cls(dark, float(np.nanpercentile(close, 85)), peak, noise)

    @property
    def contrast(self) -> float:
        return self.bright - self.dark

    def inside(self, sac: Mask, values: NDArray[np.float32]) -> Self:
        """With the lumen's level taken over a whole sac, so that it no longer depends on the click."""
        bright = float(np.percentile(values[sac.box][sac.voxels], 75))
        return replace(self, bright=bright) if bright > self.dark else self


def network_input(
    values: NDArray[np.float32], view: Grid, levels: Levels, click_ras: ArrayLike
) -> NDArray[np.float32]:
    """The image from 0 in the background to 1 in the lumen, and the click."""
    offsets = zip(
        np.indices(view.shape, np.float32, sparse=True), view.to_index(click_ras).tolist(), strict=True
    )
    k, j, i = (np.exp(-((index - click) ** 2) / (2 * CLICK_SIGMA_VOXELS**2)) for index, click in offsets)
    return np.stack([(values - levels.dark) / levels.contrast, k * j * i])


def _samples(scan: Scan, grid: Grid) -> NDArray[np.float32]:
    """Single voxels, with NaN wherever the scan has no value."""
    values = resample(scan.image, grid, "nearest", outside=np.nan)
    return np.where(np.isfinite(values), values, np.float32(np.nan))
