"""Whether a lesion that is outlined on one date only is there on the other date's scan too.

A faint patch lies at the edge of what the networks accept, so a slightly softer scan can gain or lose it.
"""

from functools import cached_property
from typing import Self

import numpy as np
import SimpleITK as sitk

from neurospine.brain.followup.matching import carried_mask, grown
from neurospine.brain.result import BrainResult
from neurospine.brain.study.intensities import as_scanned
from neurospine.images import Mask, Scan, resample
from neurospine.images.grid import Floats

SHOWN_ON = {"ET": ("t1c",), "WT": ("flair", "t2")}

_GAP_MM, _SURROUNDINGS_MM = 1, 6
_FAINT_CONTRAST = 0.1
_MAX_SHARE_LOST, _MAX_BRIGHTENING = 1 / 3, 1.15


class Evidence:
    """The two dates' scans. `motion` carries `own`, the date with the outline, onto the `other`."""

    def __init__(self, own: BrainResult, other: BrainResult, motion: Floats) -> None:
        self._own, self._other, self._motion = own, other, motion

    @classmethod
    def of_each(cls, baseline: BrainResult, followup: BrainResult, motion: Floats) -> tuple[Self, Self]:
        """For the baseline's outlines, and for the follow-up's."""
        return cls(baseline, followup, motion), cls(followup, baseline, np.linalg.inv(motion).astype(float))

    def on_both(self, extent: Mask) -> bool:
        """Whether a lesion's enhancement and T2/FLAIR signal stand out about as much on the other date."""
        contrasts = [pair for region in self._images if (pair := self._contrasts(region, extent))]
        by_hand = self._own.provenance.edited or not self._own.provenance.models
        if by_hand and all(own < _FAINT_CONTRAST for own, _ in contrasts):
            return False  # The reader saw something that brightness does not show.
        return bool(contrasts) and all(_is_kept(*pair) for pair in contrasts)

    @cached_property
    def _images(self) -> dict[str, list[sitk.Image]]:
        """For each region, the best sequence that both dates have."""
        dates = self._own.aligned_images(), self._other.aligned_images()
        return {
            region: [as_scanned(Scan(images[shared[0]], shared[0])).image for images in dates]
            for region, sequences in SHOWN_ON.items()
            if region in self._own.masks
            and (shared := [name for name in sequences if all(name in images for images in dates)])
        }

    def _contrasts(self, region: str, extent: Mask) -> tuple[float, float] | None:
        outlined = self._own.masks[region]
        lesion = outlined & extent
        around = grown(lesion, _SURROUNDINGS_MM) - grown(lesion, _GAP_MM) - outlined
        if not around:
            return None
        own, other = self._images[region]
        there = carried_mask(lesion, self._motion), carried_mask(around, self._motion)
        return _contrast(own, lesion, around), _contrast(other, *there)


def _is_kept(own: float, other: float) -> bool:
    """Beside dark fluid, healthy tissue has contrast too, so the brightness itself must also agree."""
    return own - other < _MAX_SHARE_LOST * max(own, _FAINT_CONTRAST) and 1 + own < _MAX_BRIGHTENING * (
        1 + other
    )


def _contrast(image: sitk.Image, lesion: Mask, around: Mask) -> float:
    """How much brighter a lesion is than the tissue around it, as a share of that tissue's signal."""
    inside, outside = (resample(image, each.grid.cropped(each.box))[each.voxels] for each in (lesion, around))
    tissue = outside[outside > 0]
    return float(inside.mean() / np.median(tissue) - 1) if tissue.size else 0.0
