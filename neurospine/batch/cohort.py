"""The outcomes of a cohort, as tables and as files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from neurospine.batch.estimates import ALL_SEGMENTS, Estimate, estimates
from neurospine.batch.index import index_page
from neurospine.batch.outcome import CASE_METRICS, SEGMENT_METRICS, Outcome
from neurospine.batch.output import Output
from neurospine.batch.spreadsheet import csv_text
from neurospine.reports import Table, as_text, number

SUMMARY_FILE, STATISTICS_FILE, INDEX_FILE = "summary.csv", "statistics.csv", "index.html"

_SHOWN_FOR_ALL_SEGMENTS = "dice", "jaccard", "ccr", "hd95_mm"


@dataclass(frozen=True, repr=False)
class Cohort:
    """Outcomes in the order of their cases, and the folder that holds their summary."""

    outcomes: Sequence[Outcome]
    folder: Path | None = None

    @property
    def failed(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status == "failed"]

    @cached_property
    def statistics(self) -> list[Estimate]:
        return estimates(self.outcomes)

    def headline(self) -> str:
        statuses = Counter(outcome.status for outcome in self.outcomes)
        counts = ", ".join(f"{count} {status}" for status, count in sorted(statuses.items()))
        reused = sum(outcome.reused for outcome in self.outcomes)
        earlier = f" {reused} kept from an earlier run." if reused else ""
        return f"{len(self.outcomes)} case{'s' * (len(self.outcomes) != 1)}: {counts}.{earlier}"

    def tables(self) -> list[Table]:
        """The main scores; `statistics` has them all."""
        rows = [
            _row(each)
            for each in self.statistics
            if each.metric in (_SHOWN_FOR_ALL_SEGMENTS if each.segment == ALL_SEGMENTS else ["dice"])
        ]
        columns = "Group", "Segment", "Score", "Scored", "Failed", "Mean", "95% interval", "Median"
        return [Table("Scores", [*columns, "Mean, failures as 0"], rows, 3)] if rows else []

    def record(self) -> dict[str, Any]:
        """What `neurospine evaluate --json` prints for two folders."""
        return {
            "cases": [each.row() for each in self.outcomes],
            "statistics": list(map(asdict, self.statistics)),
        }

    def write(self, output: Output) -> None:
        output.write(SUMMARY_FILE, csv_text([outcome.row() for outcome in self.outcomes]))
        output.write(STATISTICS_FILE, csv_text(list(map(asdict, self.statistics))))
        output.write(
            INDEX_FILE, index_page(self.outcomes, self.headline(), self.tables(), output.folder).html()
        )

    def text(self, *, with_causes: bool = True) -> str:
        causes = "\n".join(f"{outcome.case.name}: {outcome.cause}" for outcome in self.failed if with_causes)
        files = (
            f"Table: {self.folder / SUMMARY_FILE}\nPage: {self.folder / INDEX_FILE}" if self.folder else ""
        )
        return as_text([*self.tables(), causes, self.headline(), files], ())

    def __repr__(self) -> str:
        return self.text()


def _row(estimate: Estimate) -> list[str]:
    def cell(value: float | None) -> str:
        return number(value, 1 if estimate.metric.endswith("_mm") else 3)

    return [
        estimate.group,
        estimate.segment,
        (SEGMENT_METRICS | CASE_METRICS)[estimate.metric],
        str(estimate.scored),
        str(estimate.failed),
        cell(estimate.mean),
        "–" if estimate.ci95_low is None else f"{cell(estimate.ci95_low)} to {cell(estimate.ci95_high)}",
        cell(estimate.median),
        cell(estimate.mean_with_failures),
    ]
