"""Where the tumour has grown and where it has shrunk, as segments on the follow-up's grid."""

from collections.abc import Iterator

import numpy as np

from neurospine.brain.followup.changes import Changes
from neurospine.brain.followup.lesions import shared_regions
from neurospine.brain.followup.matching import NOT_COMPARED, carried_mask, grown
from neurospine.brain.regions import REGIONS
from neurospine.brain.result import BrainResult
from neurospine.images import Mask
from neurospine.images.grid import Floats
from neurospine.results import Segment, SegmentKind

TOLERANCE_MM = 1.0


def _kind(region: str, way: str, label_value: int, colour: str) -> SegmentKind:
    own = REGIONS[region]
    return SegmentKind(f"{region} {way}", f"{own.title}, {way}", label_value, colour, own.terminology)


CHANGE_KINDS = {
    "WT": (_kind("WT", "growth", 1, "#ff9f1c"), _kind("WT", "shrinkage", 2, "#4cc9f0")),
    "ET": (_kind("ET", "growth", 3, "#ff3b3b"), _kind("ET", "shrinkage", 4, "#4d6bff")),
}


def change_segments(
    baseline: BrainResult, followup: BrainResult, motion: Floats, changes: Changes
) -> Iterator[Segment]:
    left_out = [each for each in changes.lesions if each.status in NOT_COMPARED]
    before = _without(baseline, [each.baseline_lesions for each in left_out])
    after = _without(followup, [each.followup_lesions for each in left_out])
    for region in shared_regions(baseline, followup):
        if region in CHANGE_KINDS:
            earlier, later = carried_mask(before[region], motion), after[region]
            reach_mm = _reach_mm(earlier, later)
            earlier = earlier.onto(later.grid)
            growth, shrinkage = CHANGE_KINDS[region]
            yield Segment(growth, _beyond(later, earlier, reach_mm))
            yield Segment(shrinkage, _beyond(earlier, later, reach_mm))


def _without(result: BrainResult, lesions: list[tuple[int, ...]]) -> dict[str, Mask]:
    if not any(lesions):
        return result.masks
    parts = result.segments[0].mask.parts()
    left_out = Mask.union([parts[number - 1] for numbers in lesions for number in numbers], result.grid)
    return {name: mask - left_out for name, mask in result.masks.items()}


def _reach_mm(earlier: Mask, later: Mask) -> Floats:
    """How far outlines differ for their voxels alone, along each of the later grid's axes."""
    in_later_voxels = np.linalg.solve(later.grid.ijk_to_ras[:3, :3], earlier.grid.ijk_to_ras[:3, :3])
    half_voxel_mm = np.abs(in_later_voxels).sum(1)[::-1] * later.grid.voxel_mm / 2
    return np.maximum(half_voxel_mm, TOLERANCE_MM)


def _beyond(mask: Mask, other: Mask, reach_mm: Floats) -> Mask:
    """What lies outside the other mask, without slivers that stay within reach of it."""
    clear = mask - grown(other, reach_mm)
    return (mask - other) & grown(clear, reach_mm)
