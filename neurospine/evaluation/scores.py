"""The scores of one segment, and those of all segments together. Both sides lie on one grid."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np

from neurospine.evaluation.distances import Distances, surface_distances
from neurospine.evaluation.lesions import lesion_wise_dice
from neurospine.images import Mask

EMPTY_RULE = (
    "Where both masks are empty, overlaps are 1 and distances 0. Where one is, overlaps are 0 and "
    "distances are the diagonal of the image."
)


@dataclass(frozen=True, kw_only=True)
class SegmentScores:
    """`empty` says which masks hold nothing; `EMPTY_RULE` says how those are scored."""

    dice: float
    jaccard: float
    precision: float
    recall: float
    accuracy: float
    hd95_mm: float
    mean_surface_distance_mm: float
    surface_dice: float
    lesion_wise_dice: float
    result_volume_ml: float
    reference_volume_ml: float
    empty: Literal["result", "reference", "both"] | None


@dataclass(frozen=True)
class OverallScores:
    ccr: float
    accuracy: float
    miou: float


def score_segment(result: Mask, reference: Mask, tolerance_mm: float) -> SegmentScores:
    found, true, shared = result.count, reference.count, (result & reference).count
    agreed = float(not (found or true))

    def ratio(part: int, whole: int) -> float:
        return part / whole if whole else agreed

    dice = ratio(2 * shared, found + true)
    if found and true:
        distances, by_lesion = (
            surface_distances(result, reference, tolerance_mm),
            lesion_wise_dice(result, reference),
        )
    else:
        worst_mm = 0.0 if agreed else float(np.linalg.norm(result.grid.voxel_mm * result.grid.shape))
        distances, by_lesion = Distances(worst_mm, worst_mm, agreed), None
    return SegmentScores(
        dice=dice,
        jaccard=ratio(shared, found + true - shared),
        precision=ratio(shared, found),
        recall=ratio(shared, true),
        accuracy=1 - (found + true - 2 * shared) / math.prod(result.grid.shape),
        **asdict(distances),
        lesion_wise_dice=dice if by_lesion is None else by_lesion,
        result_volume_ml=result.volume_ml,
        reference_volume_ml=reference.volume_ml,
        empty="both" if agreed else "result" if not found else "reference" if not true else None,
    )


def score_overall(pairs: Sequence[tuple[Mask, Mask]]) -> OverallScores:
    """Each voxel gets one class. Where segments overlap the smaller wins, so nested regions are tissues."""
    grid = pairs[0][0].grid
    by_size = sorted(pairs, key=lambda pair: -pair[0].count - pair[1].count)
    inner = [Mask.empty(grid), Mask.empty(grid)]
    correct, jaccards = 0, []
    for pair in reversed(by_size):
        found, true = (mask - taken for mask, taken in zip(pair, inner, strict=True))
        inner = [taken | mask for mask, taken in zip(pair, inner, strict=True)]
        shared = (found & true).count
        correct += shared
        if found or true:
            jaccards.append(shared / (found.count + true.count - shared))
    total, (all_found, all_true) = math.prod(grid.shape), inner
    background = total - (all_found | all_true).count
    if either_background := total - (all_found & all_true).count:
        jaccards.append(background / either_background)
    return OverallScores(
        ccr=correct / all_true.count if all_true else float(not all_found),
        accuracy=(correct + background) / total,
        miou=sum(jaccards) / len(jaccards),
    )
