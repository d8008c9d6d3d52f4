"""Measure the change between two results, in all and lesion by lesion."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from neurospine.brain.followup.changes import Change, Changes, DiameterChange, LesionChange, RegionChange
from neurospine.brain.followup.evidence import Evidence
from neurospine.brain.followup.matching import NOT_COMPARED, Match, match
from neurospine.brain.geometry.rano import Diameters, measure_diameters
from neurospine.brain.measurements import Lesion, enhancing_foci
from neurospine.brain.regions import REGIONS
from neurospine.brain.result import BrainResult
from neurospine.images import Mask, as_point
from neurospine.images.grid import Floats
from neurospine.images.motion import carried


class _Piece(NamedTuple):
    lesion: Lesion
    extent: Mask


class _Focus(NamedTuple):
    """Foci are matched by their cores, since a rim that grows leaves its old place."""

    diameters: Diameters
    extent: Mask


def shared_regions(baseline: BrainResult, followup: BrainResult) -> list[str]:
    return [name for name in REGIONS if name in baseline.masks and name in followup.masks]


def measure_changes(
    baseline: BrainResult, followup: BrainResult, motion: Floats | None, interval_days: int | None = None
) -> Changes:
    """`motion` carries the baseline onto the follow-up. Every size is taken on its own date's grid."""
    dates, shared = (baseline, followup), shared_regions(baseline, followup)
    pieces = [_pieces(date, shared[0]) for date in dates]
    lesions, diameters = [], []
    if "ET" in shared:
        foci = [
            [focus for piece in own for focus in _foci(date, piece)]
            for date, own in zip(dates, pieces, strict=True)
        ]
        for status, *indices in _matched(dates, foci, motion):
            pairs = (
                tuple(own[i].diameters for i in chosen) for own, chosen in zip(foci, indices, strict=True)
            )
            diameters.append(DiameterChange("ET", status, *pairs))
    for status, *indices in _matched(dates, pieces, motion):
        before, after = ([own[i] for i in chosen] for own, chosen in zip(pieces, indices, strict=True))
        centre = after[0].lesion.centre_ras if after else before[0].lesion.centre_ras
        lesions.append(
            LesionChange(
                status,
                tuple(piece.lesion.number for piece in before),
                tuple(piece.lesion.number for piece in after),
                centre if after or motion is None else as_point(carried(centre, motion)),
                {name: Change(_volume_ml(before, name), _volume_ml(after, name)) for name in shared},
            )
        )
        if "WT" in shared and any(side and all(map(_own_extent_diameters, side)) for side in (before, after)):
            pairs = (tuple(map(_extent_diameters, side)) for side in (before, after))
            diameters.append(DiameterChange("WT", status, *pairs))
    regions = {
        name: _totals(name, lesions, diameters) if name in shared else RegionChange(None, None)
        for name in REGIONS
    }
    return Changes(
        regions=regions,
        lesions=() if motion is None else tuple(sorted(lesions, key=lambda each: -_size_ml(each))),
        diameters=tuple(diameters),
        baseline_to_followup_ras=None if motion is None else np.asarray(motion).tolist(),
        interval_days=interval_days,
    )


def _matched(
    dates: Sequence[BrainResult], found: Sequence[Sequence[_Piece | _Focus]], motion: Floats | None
) -> Iterator[Match]:
    before, after = ([each.extent for each in own] for own in found)
    if motion is None:
        if before or after:
            yield Match("matched", list(range(len(before))), list(range(len(after))))
        return
    earlier, later = Evidence.of_each(dates[0], dates[1], motion)
    for each in match(before, after, [date.grid for date in dates], motion):
        seen_on_both = (each.status == "gone" and earlier.on_both(before[each.baseline[0]])) or (
            each.status == "new" and later.on_both(after[each.followup[0]])
        )
        yield each._replace(status="seen on both") if seen_on_both else each


def _pieces(result: BrainResult, outermost_shared: str) -> list[_Piece]:
    """A lesion that only a sequence of this date can show is not new, so it is left out."""
    pieces = map(_Piece, result.measurements.lesions, result.segments[0].mask.parts())
    return [piece for piece in pieces if piece.lesion.regions[outermost_shared].volume_ml]


def _foci(result: BrainResult, piece: _Piece) -> Iterator[_Focus]:
    masks = {name: mask & piece.extent for name, mask in result.masks.items()}
    cores = masks.get("TC", masks["ET"]).parts()
    pairs = (pair for pair in piece.lesion.diameters if pair.region == "ET")
    for pair, focus in zip(pairs, enhancing_foci(masks), strict=False):
        yield _Focus(pair, next(core for core in cores if core & focus))


def _own_extent_diameters(piece: _Piece) -> Diameters | None:
    return next((pair for pair in piece.lesion.diameters if pair.region == "WT"), None)


def _extent_diameters(piece: _Piece) -> Diameters:
    """A lesion that is followed on T2/FLAIR on one date is measured that way on both."""
    return _own_extent_diameters(piece) or measure_diameters(piece.extent, f"{piece.lesion.number} WT", "WT")


def _volume_ml(pieces: Sequence[_Piece], region: str) -> float:
    return sum((piece.lesion.regions[region].volume_ml or 0 for piece in pieces), 0.0)


def _size_ml(lesion: LesionChange) -> float:
    return max(change.baseline + change.followup for change in lesion.volumes_ml.values())


def _totals(
    region: str, lesions: Sequence[LesionChange], diameters: Sequence[DiameterChange]
) -> RegionChange:
    volumes = [lesion.volumes_ml[region] for lesion in lesions if lesion.status not in NOT_COMPARED]
    products = [each.product_mm2 for each in diameters if each.region == region and each.target]
    return RegionChange(_summed(volumes), _summed(products) if products else None)


def _summed(changes: Sequence[Change]) -> Change:
    return Change(
        sum((each.baseline for each in changes), 0.0), sum((each.followup for each in changes), 0.0)
    )
