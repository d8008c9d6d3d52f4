"""Tell which pieces of tumour on one date are which on the other. Both dates are treated alike."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from scipy import ndimage, sparse

from neurospine.images import Grid, Mask
from neurospine.images.boxes import box_shape, box_start, enclosing, overlap, shifted, widened
from neurospine.images.grid import Floats
from neurospine.images.motion import carried, moved_grid

Status = Literal["matched", "merged", "split", "new", "gone", "seen on both", "not covered"]

NOT_COMPARED = "seen on both", "not covered"
"""Such a lesion has an outline on one date only, for a reason that is no change. Totals leave it out."""

NEAR_MM = 3.0
"""A small lesion can miss its own earlier outline by this much, as the brain shifts and slices differ."""

_COVERAGE_SAMPLES = 2000


class Match(NamedTuple):
    """The indices of the pieces that belong together."""

    status: Status
    baseline: list[int]
    followup: list[int]


def match(
    baseline: Sequence[Mask], followup: Sequence[Mask], grids: Sequence[Grid], motion: Floats
) -> list[Match]:
    """Join pieces that overlap once `motion` has carried the baseline, then leftovers that lie near."""
    back = np.linalg.inv(motion).astype(float)

    def links(before: Sequence[Mask], after: Sequence[Mask], reach_mm: float) -> np.ndarray:
        return _touching(before, after, motion, reach_mm) | _touching(after, before, back, reach_mm).T

    linked = links(baseline, followup, 0)
    before, after = (np.flatnonzero(~linked.any(axis)).tolist() for axis in (1, 0))
    linked[np.ix_(before, after)] = links(
        [baseline[i] for i in before], [followup[i] for i in after], NEAR_MM
    )
    rows, columns = np.nonzero(linked)
    count = len(baseline) + len(followup)
    graph = sparse.coo_array((np.ones(len(rows)), (rows, columns + len(baseline))), (count, count))
    group_count, groups = sparse.csgraph.connected_components(graph, directed=False)
    matches = []
    for group in range(group_count):
        earlier, later = (
            np.flatnonzero(side == group).tolist() for side in np.split(groups, [len(baseline)])
        )
        status: Status
        if not earlier:
            status = "new" if share_outside(followup[later[0]], back, grids[0]) < 0.5 else "not covered"
        elif not later:
            status = "gone" if share_outside(baseline[earlier[0]], motion, grids[1]) < 0.5 else "not covered"
        else:
            status = (
                "matched"
                if len(earlier) == len(later)
                else "merged"
                if len(earlier) > len(later)
                else "split"
            )
        matches.append(Match(status, earlier, later))
    return matches


def carried_mask(mask: Mask, motion: Floats) -> Mask:
    """The same voxels where the other date's scan has that anatomy."""
    return replace(mask, grid=moved_grid(mask.grid, motion))


def grown(mask: Mask, reach_mm: float | Floats) -> Mask:
    """The mask widened along each axis of its grid, by the nearest whole number of voxels."""
    reach = np.round(reach_mm / mask.grid.voxel_mm).astype(int)
    if not mask or not reach.any():
        return mask
    box = overlap(widened(mask.box, reach), mask.grid.box)
    return Mask(mask.grid, box, ndimage.maximum_filter(mask.within(box), 2 * reach + 1, mode="constant"))


def share_outside(mask: Mask, motion: Floats, grid: Grid) -> float:
    """How much of a mask lies where the other date was not scanned."""
    if not mask:
        return 0.0
    indices = np.argwhere(mask.voxels)[:: mask.count // _COVERAGE_SAMPLES + 1] + box_start(mask.box)
    there = grid.to_index(carried(mask.grid.to_ras(indices), motion)) + 0.5
    return float(((there < 0) | (there >= grid.shape)).any(1).mean())


def _touching(pieces: Sequence[Mask], others: Sequence[Mask], motion: Floats, reach_mm: float) -> np.ndarray:
    """For each piece, which of the others it reaches."""
    touching = np.zeros((len(pieces), len(others) + 1), bool)
    if not others:
        return touching[:, 1:]
    box = enclosing(other.box for other in others)
    numbers = np.zeros(box_shape(box), np.min_scalar_type(len(others)))
    for number, other in enumerate(others, 1):
        numbers[shifted(other.box, -box_start(box))][other.voxels] = number
    grid = others[0].grid.cropped(box)
    for row, piece in zip(touching, pieces, strict=True):
        there = carried_mask(grown(piece, reach_mm), motion).onto(grid)
        row[numbers[there.box][there.voxels]] = True
    return touching[:, 1:]
