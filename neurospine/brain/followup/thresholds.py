"""The size thresholds of RANO 2.0 (Wen 2023). Crossing one is a fact about size, not a response category."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from neurospine.brain.followup.changes import Change, Changes, Crossing
from neurospine.brain.followup.evidence import Evidence
from neurospine.brain.followup.growth import CHANGE_KINDS
from neurospine.brain.followup.matching import NEAR_MM, carried_mask
from neurospine.brain.geometry.rano import Diameters
from neurospine.brain.regions import REGIONS
from neurospine.brain.result import BrainResult
from neurospine.images import Mask
from neurospine.images.boxes import overlap

VOLUME_LIMITS_PERCENT = 40, -65
PRODUCT_LIMITS_PERCENT = 25, -50
NON_ENHANCING_PRODUCT_LIMIT_PERCENT = -25


_REAL_CHANGE_PERCENT, _REAL_CHANGE_ML = 10, 0.1


def with_thresholds(
    changes: Changes, maps: Mapping[str, Mask], baseline: BrainResult, followup: BrainResult
) -> tuple[Changes, list[str]]:
    """The changes with the thresholds that they cross, and notes on those reached by measuring alone."""
    crossed, notes = [], []
    for crossing in _crossings(changes):
        if _is_borne_out(crossing, changes, maps, baseline, followup):
            crossed.append(crossing)
        else:
            notes.append(
                f"{crossing.text}, but neither the volume nor the scans bear that out. "
                "It is not counted as a threshold crossed. Check the outlines and the lines on both dates."
            )
    return replace(changes, thresholds_crossed=tuple(crossed)), notes


def _is_borne_out(
    crossing: Crossing,
    changes: Changes,
    maps: Mapping[str, Mask],
    baseline: BrainResult,
    followup: BrainResult,
) -> bool:
    """A few voxels of a ragged rim can move a product by a quarter, and a faint patch's outline by more."""
    volume, limit = changes.regions[crossing.region].volume_ml, crossing.limit_percent
    if not (maps and volume and limit) or (volume.percent or 0) * np.sign(limit) >= _REAL_CHANGE_PERCENT:
        return True
    targets = [each for each in changes.diameters if each.region == crossing.region and each.target]
    if any(pair.manual for each in targets for pair in (*each.baseline, *each.followup)):
        return True
    mapped, motion = (
        maps[CHANGE_KINDS[crossing.region][limit < 0].name],
        np.array(changes.baseline_to_followup_ras),
    )
    earlier, later = Evidence.of_each(baseline, followup, motion)
    if limit > 0:  # Growth lies about the later lines, and shrinkage about the earlier.
        evidence, lines = later, [pair for each in targets for pair in each.followup]
    else:
        evidence, lines = earlier, [pair for each in targets for pair in each.baseline]
        mapped = carried_mask(mapped, np.linalg.inv(motion).astype(float)).onto(baseline.grid)
    nearby = (_about(pair, mapped) for pair in lines)
    changed = Mask.union([each for each in nearby if not evidence.on_both(each)], mapped.grid)
    return changed.volume_ml >= _REAL_CHANGE_ML


def _about(pair: Diameters, mask: Mask) -> Mask:
    ends = [*pair.longest_ends_ras, *pair.perpendicular_ends_ras]
    box = overlap(mask.grid.box_around(ends, NEAR_MM), mask.box)
    return Mask.from_array(mask.within(box), mask.grid, box)


def _crossings(changes: Changes) -> Iterator[Crossing]:
    """Only where disease is measurable, since a speck doubles by chance."""
    regions = changes.regions
    for name in "ET", "WT":
        region, title = regions[name], REGIONS[name].title
        if region.volume_ml is None or region.product_sum_mm2 is None:
            continue
        product_limits = [*PRODUCT_LIMITS_PERCENT]
        if name == "WT" and regions["ET"].product_sum_mm2 is None:
            product_limits.append(NON_ENHANCING_PRODUCT_LIMIT_PERCENT)
        for measure, words, change, limits in (
            ("volume_ml", "volume", region.volume_ml, VOLUME_LIMITS_PERCENT),
            ("product_sum_mm2", "sum of products", region.product_sum_mm2, product_limits),
        ):
            if limit := _first_reached(change, limits):
                way = "up" if limit > 0 else "down"
                yield Crossing(name, measure, limit, f"{title}: {words} {way} by {abs(limit)}% or more")
        for each in changes.diameters:
            if each.region == name and each.status == "new" and each.target:
                yield Crossing(name, "new_lesion", None, f"New measurable lesion: {each.followup[0].name}")


def _first_reached(change: Change, limits_percent: Sequence[int]) -> int | None:
    """Judged as printed, so that a change shown as +25.0% crosses 25%."""
    percent = round(change.percent or 0, 1)
    return next((limit for limit in limits_percent if percent / limit >= 1), None)
