"""A cohort's page: its scores, their plots, and a card for each case, the doubtful ones first."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, fromstring

from neurospine.batch.outcome import Outcome
from neurospine.evaluation.scores import EMPTY_RULE
from neurospine.reports import Figure, Report, Table
from neurospine.reports.markup import tag
from neurospine.reports.plots import AgreementPlot, SpreadPlot

_METHOD = (
    "Only cases with a reference count. A case's score is the mean over its segments. The interval is "
    "Student's, for the mean of the scored cases. "
    "In the spread, the box holds the middle half and its bar is the median. " + EMPTY_RULE
)


@dataclass(frozen=True)
class _Cards:
    outcomes: Sequence[Outcome]
    folder: Path
    shared_notes: Sequence[str]

    def html(self) -> Element:
        cards = [self._card(outcome) for outcome in sorted(self.outcomes, key=lambda each: each.doubt)]
        return tag("section", tag("h2", "Cases, the doubtful ones first"), tag("div", *cards, class_="cards"))

    def _card(self, outcome: Outcome) -> Element:
        dice = outcome.scores.get("dice")
        facts = [outcome.status, outcome.case.group, "" if dice is None else f"Dice {dice:.3f}"]
        remarks = _without_paths(outcome) or " ".join(
            note for note in outcome.notes if note not in self.shared_notes
        )
        content = [
            *([fromstring(outcome.thumbnail)] if outcome.thumbnail else []),
            tag("strong", outcome.case.name),
            tag("span", ", ".join(filter(None, facts))),
            tag("small", remarks, title=remarks),
        ]
        kind = "card failed" if outcome.status == "failed" else "card"
        if not outcome.report:
            return tag("div", *content, class_=kind)
        return tag("a", *content, href=_link(outcome.report, self.folder), class_=kind)


def index_page(outcomes: Sequence[Outcome], headline: str, tables: Sequence[Table], folder: Path) -> Report:
    dice: dict[str, list[float]] = {}
    volumes_ml: dict[str, list[tuple[float, float]]] = {}
    for outcome in outcomes:
        for name, scores in outcome.segment_scores.items():
            dice.setdefault(name, []).append(scores.dice)
            volumes_ml.setdefault(name, []).append((scores.reference_volume_ml, scores.result_volume_ml))
    plots = []
    if dice:
        spread = SpreadPlot("Dice of each case", dice)
        agreement = AgreementPlot("Volume of each segment", "Reference (mL)", "Result (mL)", volumes_ml)
        plots.append(Figure("Spread and agreement", [spread, agreement], agreement.legend))
    notes = [outcome.notes for outcome in outcomes if outcome.status in ("done", "edited")]
    shared = [note for note in notes[0] if all(note in others for others in notes)] if len(notes) > 1 else []
    return Report(
        title="Cohort",
        headline=headline,
        notes=[f"In every finished case: {note}" for note in shared],
        tables=tables,
        figures=[*plots, _Cards(outcomes, folder, shared)],
        method=[_METHOD] if dice else [],
    )


def _without_paths(outcome: Outcome) -> str:
    """The cause of a failure, for a page that may be handed on: a path or file name may name the patient."""
    cause, case = outcome.cause, outcome.case
    paths = [str(path) for path in (*case.inputs.values(), case.reference) if path and path.is_absolute()]
    for path in sorted(paths, key=len, reverse=True):
        cause = re.sub(rf" \({re.escape(path)}\)", "", cause).replace(path, "…")
    has_more = case.fault or re.search(r"[/\\]|…\S|\.(nii|nrrd|nhdr|mh[ad]|raw|dcm)| of \d{8}", cause, re.I)
    return "Its cause names files, so it is given only in summary.csv." if has_more else cause


def _link(report: Path, folder: Path) -> str:
    if report.anchor != folder.anchor:
        return report.as_uri()
    return quote(os.fsencode(Path(os.path.relpath(report, folder)).as_posix()))
