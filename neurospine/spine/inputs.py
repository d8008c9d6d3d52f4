"""What the network expects and returns: CT in HU along the LPS axes, and air beyond the scan."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy import ndimage

from neurospine.images import Grid, resample

LOCATE_SPACING_MM, SURVEY_SPACING_MM = 3.0, 1.25
AIR_HU, FAT_HU, DENSEST_HU = -1024, -30, 2000
OFFSET_UNIT_VOXELS, MIDDLE_LEVEL, LEVEL_UNIT = 16, 13, 6

_SOFT_TISSUE_HU, _CORTEX_HU = 40, 800
_SAMPLE_VOXELS = 200_000


def is_padding(hu: NDArray[np.generic]) -> NDArray[np.bool_]:
    """Beyond what was scanned, scanners and resamplers write less than air, or air without its noise."""
    return np.less_equal(hu, -1020) | np.equal(hu, -1000)


def network_input(hu: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.arcsinh(hu.clip(AIR_HU, DENSEST_HU) / 250)


def edge_input(hu: NDArray[np.float32]) -> NDArray[np.float32]:
    clipped = hu.clip(AIR_HU, DENSEST_HU)
    return (clipped - clipped.mean()) / max(clipped.std(), np.float32(1))


def sample_of(voxels: NDArray[np.generic]) -> NDArray[np.float64]:
    """Enough of a scan's finite values, evenly spread, for a histogram."""
    axes = np.count_nonzero(np.array(voxels.shape) > 1)
    every = max(1, round((voxels.size / _SAMPLE_VOXELS) ** (1 / axes)))
    values = voxels[::every, ::every, ::every].astype(float).ravel()
    return values[np.isfinite(values)]


@dataclass(frozen=True)
class Calibration:
    """HU are `slope` times a scan's values plus `intercept`: exactly if `is_hu`, and else roughly."""

    slope: float = 1.0
    intercept: float = 0.0
    is_hu: bool = True

    @classmethod
    def of(cls, voxels: NDArray[np.generic]) -> Self:
        """Recognise HU by fat or air below zero and soft tissue near it. Guess the scale of anything else."""
        values = sample_of(voxels)

        def share(low: float, high: float) -> float:
            return np.count_nonzero((values >= low) & (values < high)) / max(values.size, 1)

        soft = share(-200, 300)
        if share(-np.inf, FAT_HU) > 0.002 and soft > 0.002 and share(824, 1200) < soft / 2:
            return cls()
        if np.unique(values).size < 3:
            return cls(is_hu=False)
        lowest = float(values.min())
        # A tight crop has no fat or air: its darkest part is soft tissue, and its bone is beyond 8 bits.
        # A window that was shifted to start at zero looks the same, but for the values piled up there.
        if (
            10 < np.percentile(values, 10) < 120
            and values.max() > 255
            and share(824, 1200) < share(200, 824) / 2
            and (lowest > 0 or np.mean(values == lowest) < 0.002)
        ):
            return cls()
        tissue = values[values > (lowest + values.mean()) / 2]
        peak, bright = _soft_tissue_peak(tissue), float(np.percentile(tissue, 99.7))
        if 900 < peak < 1200:
            return cls(1.0, AIR_HU, is_hu=False)
        slope = (_SOFT_TISSUE_HU - AIR_HU) / (peak - lowest)
        if slope * (bright - peak) > 2 * _CORTEX_HU:
            slope = _CORTEX_HU / (bright - peak)  # It was windowed, so its lowest value is not air.
        return cls(slope, _SOFT_TISSUE_HU - slope * peak, is_hu=False)

    def to_hu(self, values: NDArray[np.generic]) -> NDArray[np.float32]:
        return np.multiply(values, self.slope, dtype=np.float32) + np.float32(self.intercept)

    def from_hu(self, hu: float) -> float:
        return (hu - self.intercept) / self.slope

    def resampled(self, image: sitk.Image, grid: Grid) -> NDArray[np.float32]:
        """The image in HU on another grid."""
        return self.to_hu(resample(image, grid, outside=self.from_hu(AIR_HU)))


def _soft_tissue_peak(tissue: NDArray[np.float64]) -> float:
    """The brightest of the histogram's tall peaks: fat's is darker, and bone has none."""
    counts, edges = np.histogram(tissue, 200, (tissue.min(), np.percentile(tissue, 99.5)))
    counts[-1] = 0  # A window piles the brightest values up here.
    smooth = ndimage.gaussian_filter1d(counts.astype(float), 1.5)
    peaks = np.flatnonzero((smooth == ndimage.maximum_filter1d(smooth, 5)) & (smooth >= smooth.max() / 4))
    return float(edges[peaks[-1] : peaks[-1] + 2].mean())
