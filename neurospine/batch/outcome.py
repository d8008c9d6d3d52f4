"""What became of one case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Literal

from neurospine.batch.case import Case
from neurospine.evaluation import SegmentScores

Cell = float | int | str | None

SEGMENT_METRICS = {
    "dice": "Dice",
    "jaccard": "Jaccard",
    "precision": "Precision",
    "recall": "Recall",
    "surface_dice": "Surface Dice",
    "lesion_wise_dice": "Lesion-wise Dice",
    "hd95_mm": "HD95 (mm)",
    "mean_surface_distance_mm": "Mean distance (mm)",
}
CASE_METRICS = {"ccr": "CCR", "accuracy": "Accuracy", "miou": "MIoU"}


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """`status` is "edited" for a result that a user has changed, and `reused` if an earlier run made it."""

    case: Case
    status: Literal["done", "edited", "failed", "not run"]
    cause: str = ""
    reused: bool = False
    notes: Sequence[str] = ()
    measurements: Mapping[str, Cell] = field(default_factory=dict)
    segment_scores: Mapping[str, SegmentScores] = field(default_factory=dict)
    case_scores: Mapping[str, float] = field(default_factory=dict)
    report: Path | None = None
    thumbnail: str = ""

    @property
    def scores(self) -> dict[str, float]:
        """The case's own scores, and the mean of each segment's. Empty without a reference."""
        if not self.segment_scores:
            return {}
        segments = self.segment_scores.values()
        means = {metric: fmean(getattr(each, metric) for each in segments) for metric in SEGMENT_METRICS}
        return means | dict(self.case_scores)

    @property
    def doubt(self) -> tuple[bool, float, int]:
        """A sort key, most doubtful first: failures, then the lowest Dice, then the most notes."""
        return self.status in ("done", "edited"), self.scores.get("dice", 1), -len(self.notes)

    def row(self) -> dict[str, Cell]:
        """The case's row of `summary.csv`."""
        by_segment = {
            f"{name}_{metric}": getattr(scores, metric)
            for name, scores in self.segment_scores.items()
            for metric in (*SEGMENT_METRICS, "result_volume_ml", "reference_volume_ml")
        }
        about = {"case": self.case.name, "status": self.status, "cause": self.cause, "group": self.case.group}
        return {**about, **self.measurements, **self.scores, **by_segment, "notes": " ".join(self.notes)}
