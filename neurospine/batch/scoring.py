"""Add to a case's outcome what its stored result shows: a thumbnail, and scores against its reference."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from neurospine.batch.outcome import CASE_METRICS, Outcome
from neurospine.evaluation import evaluate
from neurospine.evaluation.scores import EMPTY_RULE
from neurospine.reports.thumbnail import thumbnail_of
from neurospine.results.folder import REPORT_FILE


def with_report(outcome: Outcome, folder: Path) -> Outcome:
    report = folder / REPORT_FILE
    return replace(outcome, report=report, thumbnail=thumbnail_of(report)) if report.is_file() else outcome


def scored(outcome: Outcome, result: Path, **options: Any) -> Outcome:
    if not outcome.case.reference:
        return outcome
    evaluation = evaluate(result, outcome.case.reference, **options)
    case_scores = {metric: getattr(evaluation, metric) for metric in CASE_METRICS}
    notes = [*outcome.notes, *(note for note in evaluation.notes if note != EMPTY_RULE)]
    return replace(outcome, segment_scores=evaluation.segments, case_scores=case_scores, notes=notes)
