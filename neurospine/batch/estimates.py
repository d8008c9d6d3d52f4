"""A cohort's scores summed up: mean, median and confidence interval, for all cases and for each group."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from neurospine.batch.outcome import CASE_METRICS, SEGMENT_METRICS, Outcome

EVERYONE, ALL_SEGMENTS = "all cases", "all segments"


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """The interval is Student's, at 95%, for the mean of the `scored` cases.

    `mean_with_failures` counts each `failed` case as 0, so that failing on hard cases does not pay.
    Distances have no such figure.
    """

    group: str
    segment: str
    metric: str
    scored: int
    failed: int
    mean: float | None = None
    median: float | None = None
    ci95_low: float | None = None
    ci95_high: float | None = None
    mean_with_failures: float | None = None


def estimates(outcomes: Sequence[Outcome]) -> list[Estimate]:
    """Cases without a reference take no part."""
    referenced = [outcome for outcome in outcomes if outcome.case.reference]
    if not referenced:
        return []
    groups: dict[str, list[Outcome]] = {}  # "Side wall" and "side  wall." are one group.
    for outcome in referenced:
        if outcome.case.group:
            key = " ".join(unicodedata.normalize("NFKC", outcome.case.group).casefold().rstrip(".").split())
            groups.setdefault(key, []).append(outcome)
    return [
        estimate
        for name, members in [
            (EVERYONE, referenced),
            *((each[0].case.group, each) for _, each in sorted(groups.items())),
        ]
        for estimate in _of_group(name, members)
    ]


def _of_group(group: str, members: Sequence[Outcome]) -> Iterator[Estimate]:
    failed = sum(outcome.status == "failed" for outcome in members)
    scores = [outcome.scores for outcome in members if outcome.segment_scores]
    for metric in (*SEGMENT_METRICS, *CASE_METRICS):
        yield _estimate(group, ALL_SEGMENTS, metric, [case[metric] for case in scores], failed)
    for segment in dict.fromkeys(name for outcome in members for name in outcome.segment_scores):
        found = [each.segment_scores[segment] for each in members if segment in each.segment_scores]
        for metric in SEGMENT_METRICS:
            yield _estimate(group, segment, metric, [getattr(each, metric) for each in found], failed)


def _estimate(group: str, segment: str, metric: str, values: list[float], failed: int) -> Estimate:
    count, is_distance = len(values), metric.endswith("_mm")
    low = high = None
    if count > 1:
        reach = special.stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(count)
        low, high = np.clip(
            np.mean(values) + np.array([-reach, reach]), 0, np.inf if is_distance else 1
        ).tolist()
    return Estimate(
        group=group,
        segment=segment,
        metric=metric,
        scored=count,
        failed=failed,
        mean=float(np.mean(values)) if values else None,
        median=float(np.median(values)) if values else None,
        ci95_low=low,
        ci95_high=high,
        mean_with_failures=None if is_distance or not count + failed else sum(values) / (count + failed),
    )
