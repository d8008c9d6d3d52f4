"""From two segmentations to their scores."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from neurospine.errors import InputError
from neurospine.evaluation.conventions import check_convention
from neurospine.evaluation.labelling import Labelling, LabelSource, open_labelling
from neurospine.evaluation.matching import match
from neurospine.evaluation.scores import EMPTY_RULE, SegmentScores, score_overall, score_segment
from neurospine.images import Grid, Mask
from neurospine.images.boxes import box_between, enclosing, is_empty
from neurospine.parallel import in_threads
from neurospine.reports import Table, as_text, number

_OVERLAP_COLUMNS = {
    "dice": "Dice",
    "jaccard": "Jaccard",
    "precision": "Precision",
    "recall": "Recall",
    "lesion_wise_dice": "Lesion-wise Dice",
}


@dataclass(frozen=True, kw_only=True, repr=False)
class Evaluation:
    """`pairs` holds each segment's result and reference as they were compared, on one grid."""

    segments: dict[str, SegmentScores]
    ccr: float
    accuracy: float
    miou: float
    tolerance_mm: float
    notes: list[str]
    pairs: dict[str, tuple[Mask, Mask]]

    def record(self) -> dict[str, Any]:
        """What `neurospine evaluate --json` prints."""
        overall = {name: getattr(self, name) for name in ("ccr", "accuracy", "miou", "tolerance_mm", "notes")}
        return {"segments": {name: asdict(scores) for name, scores in self.segments.items()}, **overall}

    def tables(self) -> list[Table]:
        overlap = [
            [name, *(number(getattr(scores, key), 3) for key in _OVERLAP_COLUMNS)]
            for name, scores in self.segments.items()
        ]
        is_tiny = any(0 < scores.reference_volume_ml < 1 for scores in self.segments.values())
        decimals = 4 if is_tiny else 2  # An aneurysm may hold a hundredth of a millilitre.
        outline = [
            [
                name,
                number(scores.hd95_mm, 2),
                number(scores.mean_surface_distance_mm, 2),
                number(scores.surface_dice, 3),
                number(scores.result_volume_ml, decimals),
                number(scores.reference_volume_ml, decimals),
            ]
            for name, scores in self.segments.items()
        ]
        distances = "HD95 (mm)", "Mean distance (mm)", f"Surface Dice ({self.tolerance_mm:g} mm)"
        overall = [number(self.ccr, 3), number(self.accuracy, 4), number(self.miou, 3)]
        return [
            Table("Overlap", ["Segment", *_OVERLAP_COLUMNS.values()], overlap),
            Table("Outline and volume", ["Segment", *distances, "Result (mL)", "Reference (mL)"], outline),
            Table("All segments", ["CCR", "Accuracy", "MIoU"], [overall], text_columns=0),
        ]

    def __repr__(self) -> str:
        return as_text(self.tables(), self.notes)


def evaluate(
    result: LabelSource,
    reference: LabelSource,
    *,
    convention: str = "auto",
    result_convention: str | None = None,
    tolerance_mm: float = 1.0,
) -> Evaluation:
    """Score `result` against `reference`, on the reference's voxels.

    Segments are matched by name, or else by label value. Labels are grouped into WT, TC and ET when
    the result is a glioma's, or when `convention` names one of `CONVENTIONS` that does so. It applies
    to both sides, unless `result_convention` is given. `tolerance_mm` is that of the surface Dice.
    """
    check_options(convention=convention, result_convention=result_convention, tolerance_mm=tolerance_mm)
    convention = check_convention(convention)
    result_convention = result_convention and check_convention(result_convention)
    ours, theirs = in_threads(
        lambda side: open_labelling(*side), [(result, "the result"), (reference, "the reference")]
    )
    grid = _common_grid(ours, theirs)
    matching = match(ours, theirs, convention, result_convention)
    pairs = {name: (found.onto(grid), true.onto(grid)) for name, (found, true) in matching.pairs.items()}
    scores = dict(
        zip(pairs, in_threads(lambda pair: score_segment(*pair, tolerance_mm), pairs.values()), strict=True)
    )
    notes = [*matching.notes]
    if not theirs.grid.box_of(ours.grid):
        notes.append("The result lies on another grid, and was sampled at the reference's voxels.")
    for side, where in ("result", "the result"), ("reference", "the reference"), ("both", "both"):
        if names := [name for name, each in scores.items() if each.empty == side]:
            notes.append(f"Empty in {where}: {', '.join(names)}.")
    if any(each.empty for each in scores.values()):
        notes.append(EMPTY_RULE)
    overall = score_overall(list(pairs.values()))
    return Evaluation(segments=scores, **asdict(overall), tolerance_mm=tolerance_mm, notes=notes, pairs=pairs)


def check_options(
    *, convention: str = "auto", result_convention: str | None = None, tolerance_mm: float = 1.0
) -> None:
    """Refuse options of `evaluate` that would fail for any segmentation."""
    for requested in convention, result_convention or convention:
        check_convention(requested)
    if not 0 <= tolerance_mm < np.inf:
        raise InputError(f"The tolerance is {tolerance_mm} mm. Give zero or more millimetres.")


def _common_grid(result: Labelling, reference: Labelling) -> Grid:
    """The reference's voxels, extended over the result, so that cropping hides no false positive."""
    corners = result.grid.corners_ras()
    if is_empty(reference.grid.box_around(corners)) or is_empty(
        result.grid.box_around(reference.grid.corners_ras())
    ):
        raise InputError(
            f"There is no overlap between {result.name} and {reference.name}. Give two of one scan."
        )
    indices = reference.grid.to_index(corners)
    covering = box_between(np.ceil(indices.min(0)), np.floor(indices.max(0)) + 1)
    return reference.grid.cropped(enclosing([reference.grid.box, covering]))
