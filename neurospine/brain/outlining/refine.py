"""The cascade's second step: outline the three regions at 1 mm, in a box around each suspect focus."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from neurospine.brain.outlining.calibration import calibrated
from neurospine.brain.outlining.channels import REFINE_SPACING_MM
from neurospine.brain.outlining.outliner import Outliner, Probabilities
from neurospine.brain.regions import NEEDED_SEQUENCES, REGIONS
from neurospine.images import Box, Grid, Mask
from neurospine.images.boxes import (
    box_between,
    box_shape,
    box_start,
    box_stop,
    enclosing,
    is_empty,
    overlap,
    widened,
)
from neurospine.progress import Progress, silent

MIN_SIDE_VOXELS = 32
_MARGIN_MM = 10
_SIDE_STEP_VOXELS = 8
_GROWTH_VOXELS, _MAX_GROWTHS = 16, 3
_POSSIBLE_PROBABILITY, _POSSIBLE_MARGIN_VOXELS = 0.2, 3


@dataclass(frozen=True)
class Outlines:
    """WT, TC and ET on the reference's grid, and each pass's own, by region, if there were several."""

    masks: dict[str, Mask]
    passes: list[dict[str, Mask]]


class View(NamedTuple):
    """What each pass of the fine network sees on one grid."""

    outliner: Outliner
    grid: Grid
    passes: list[Probabilities]

    @classmethod
    def of(cls, outliner: Outliner, grid: Grid) -> Self:
        return cls(outliner, grid, outliner.passes(grid))

    def likelier_than(self, probability: float, region: str = "WT") -> Mask:
        channel = list(REGIONS).index(region)
        return Mask.from_array(np.mean([each[channel] for each in self.passes], 0) > probability, self.grid)

    def grown(self, times: int = _MAX_GROWTHS) -> Self:
        """The view, moved out on each side that the tumour reaches, until it reaches none."""
        low, high = _GROWTH_VOXELS * sides_reached(self.likelier_than(0.5))
        if not (times and (low + high).any()):
            return self
        box = box_between(-low, high + self.grid.shape)
        return self.of(self.outliner, self.grid.cropped(box)).grown(times - 1)

    def with_second_opinion(self) -> Self:
        """WT averaged with a second opinion, asked only where there may be tumour. It still holds TC."""
        if not (possible := self.likelier_than(_POSSIBLE_PROBABILITY)):
            return self
        box = _fitted(overlap(widened(possible.box, _POSSIBLE_MARGIN_VOXELS), self.grid.box), self.grid.box)
        passes = [each.copy() for each in self.passes]
        for (whole, core, _), second in zip(
            passes, self.outliner.second_opinions(self.grid.cropped(box)), strict=False
        ):
            whole[box] = np.maximum((whole[box] + second) / 2, core[box])
        return self._replace(passes=passes)

    def outlines(self) -> Outlines:
        if len(self.passes) == 1:
            return Outlines(self._masks(self.passes[0]), [])
        return Outlines(self._masks(np.mean(self.passes, 0)), list(map(self._masks, self.passes)))

    def _masks(self, probabilities: Probabilities) -> dict[str, Mask]:
        scans = self.outliner.scans
        slices_mm = [max(scans[name].grid.spacing) for name in NEEDED_SEQUENCES["WT"] if name in scans]
        slice_mm = min(slices_mm, default=REFINE_SPACING_MM)
        regions = calibrated(probabilities, slice_mm) if self.outliner.networks else probabilities
        masks = (Mask.from_probability(region, self.grid, self.outliner.reference) for region in regions)
        return dict(zip(REGIONS, masks, strict=True))


def refine(outliner: Outliner, progress: Progress = silent) -> Outlines:
    reference = outliner.reference
    lattice = Grid.around(reference.corners_ras(), REFINE_SPACING_MM, _MARGIN_MM).through_voxel_of(reference)
    foci = [lattice.box_around(each.grid.corners_ras(each.box), _MARGIN_MM) for each in outliner.suspects]
    boxes = _merged([box for box in foci if not is_empty(box)])
    found = []
    for done, box in enumerate(boxes):
        progress(done / len(boxes), f"Outlining focus {done + 1} of {len(boxes)}")
        view = View.of(outliner, lattice.cropped(_fitted(box)))
        found.append(view.grown().with_second_opinion().outlines())
    by_pass = zip(*(each.passes for each in found), strict=True)
    return Outlines(
        joined((each.masks for each in found), reference), [joined(p, reference) for p in by_pass]
    )


def joined(foci: Iterable[dict[str, Mask]], grid: Grid) -> dict[str, Mask]:
    foci = list(foci)
    return {name: Mask.union([focus[name] for focus in foci], grid) for name in REGIONS}


def sides_reached(mask: Mask) -> NDArray[np.bool_]:
    """Whether a mask reaches its grid's low side on each axis, and the high one."""
    return np.array([box_start(mask.box) == 0, box_stop(mask.box) == mask.grid.shape]) & bool(mask)


def _merged(boxes: list[Box]) -> list[Box]:
    """Join boxes that overlap, so that no tumour is cut by a seam."""
    apart: list[Box] = []
    for box in boxes:
        while touching := [other for other in apart if not is_empty(overlap(box, other))]:
            apart = [other for other in apart if other not in touching]
            box = enclosing([box, *touching])
        apart.append(box)
    return apart


def _fitted(box: Box, within: Box | None = None) -> Box:
    """The box, widened evenly to sides that the network takes. `within` is such a box that holds it."""
    sides = np.array(box_shape(box))
    fitted = (np.ceil(sides / _SIDE_STEP_VOXELS) * _SIDE_STEP_VOXELS).clip(MIN_SIDE_VOXELS)
    start = box_start(box) - (fitted - sides) // 2
    if within:
        start = start.clip(box_start(within), box_stop(within) - fitted)
    return box_between(start, start + fitted)
