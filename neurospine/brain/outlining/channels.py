"""What the two networks expect: a channel for each sequence, along the LPS axes, zero if it is missing."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from neurospine.brain.sequences import SEQUENCES
from neurospine.errors import InputError
from neurospine.images import Grid, Mask, Scan, resample
from neurospine.parallel import in_threads

LOCATE_SPACING_MM, REFINE_SPACING_MM = 2.0, 1.0


def stacked(scans: Mapping[str, Scan], grid: Grid) -> NDArray[np.float32]:
    """The sequences on one grid, as they are."""
    blank = np.zeros(grid.shape, np.float32)
    return np.stack(
        in_threads(lambda name: resample(scans[name].image, grid) if name in scans else blank, SEQUENCES)
    )


def locate_input(channels: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each sequence over the mean of its brighter voxels, which needs no brain mask."""
    scaled = channels.clip(0)
    for channel in scaled:
        bright = channel[channel > channel.mean()]
        if bright.size:
            channel /= bright.mean()
    return scaled


@dataclass(frozen=True)
class BrainStatistics:
    """The mean and standard deviation of each sequence over the whole brain."""

    by_sequence: Mapping[str, tuple[float, float]]

    @classmethod
    def of(cls, scans: Mapping[str, Scan], brain: Mask) -> Self:
        def statistics(scan: Scan) -> tuple[float, float]:
            # Interpolating would average the noise away, and shrink the deviation.
            values = resample(scan.image, brain.grid.cropped(brain.box), "nearest")[brain.voxels]
            values = values[values != 0]
            if not values.size or values.min() == values.max():
                raise InputError(
                    f"{scan.name} shows nothing inside the brain. Check that it is this study's MRI."
                )
            return float(values.mean(dtype=float)), float(values.std(dtype=float))

        return cls(dict(zip(scans, in_threads(statistics, scans.values()), strict=True)))

    def refine_input(self, channels: NDArray[np.float32], in_brain: NDArray[np.bool_]) -> NDArray[np.float32]:
        """Z-scores inside the brain and zero elsewhere, in place."""
        for channel, name in zip(channels, SEQUENCES, strict=True):
            if name in self.by_sequence:
                mean, deviation = self.by_sequence[name]
                seen = in_brain & (channel != 0)
                channel -= mean
                channel /= deviation
                channel *= seen
        return channels
