"""The cascade's second step: outline the three regions at 1 mm, in a box around each suspect focus."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from neurospine.brain.calibration import calibrated
from neurospine.brain.inputs import REFINE_SPACING_MM
from neurospine.brain.outliner import Outliner
from neurospine.brain.regions import NEEDED_SEQUENCES, REGIONS
from neurospine.images import Box, Grid, Mask, bounding_box
from neurospine.images.boxes import box_between, box_shape, box_start, box_stop, enclosing, is_empty, overlap
from neurospine.networks import SIDE_MULTIPLE
from neurospine.progress import Progress, silent

_MARGIN_MM = 10
_MIN_SIDE_VOXELS = 2 * SIDE_MULTIPLE
_MAX_GROWTHS = 3


@dataclass(frozen=True)
class Outlines:
    """WT, TC and ET on the reference's grid, and each pass's own, by region, if there were several."""

    masks: dict[str, Mask]
    passes: list[dict[str, Mask]]


def refine(outliner: Outliner, progress: Progress = silent) -> Outlines:
    reference = next(iter(outliner.scans.values())).grid
    lattice = Grid.around(reference.corners_ras(), REFINE_SPACING_MM, _MARGIN_MM).through_voxel_of(reference)
    foci = [lattice.box_around(each.grid.corners_ras(each.box), _MARGIN_MM) for each in outliner.suspects]
    boxes = _merged([box for box in foci if not is_empty(box)])
    found = []
    for done, box in enumerate(boxes):
        progress(done / len(boxes), f"Outlining focus {done + 1} of {len(boxes)}")
        found.append(outline(outliner, lattice, box))
    by_pass = zip(*(each.passes for each in found), strict=True)
    return Outlines(
        joined((each.masks for each in found), reference), [joined(p, reference) for p in by_pass]
    )


def outline(outliner: Outliner, lattice: Grid, box: Box) -> Outlines:
    """The tumour in a box of a lattice. The box grows while the tumour reaches its side."""
    reference, box = next(iter(outliner.scans.values())).grid, _fitted(box)
    passes = outliner.passes(lattice.cropped(box))
    for _ in range(_MAX_GROWTHS):
        if (grown := _grown(box, np.mean([each[0] for each in passes], 0) > 0.5)) == box:
            break
        box, passes = grown, outliner.passes(lattice.cropped(grown))

    oedema_scans = [outliner.scans[name] for name in NEEDED_SEQUENCES["WT"] if name in outliner.scans]
    slice_mm = min((max(scan.grid.spacing) for scan in oedema_scans), default=REFINE_SPACING_MM)

    def masks_of(probabilities: NDArray[np.float32]) -> dict[str, Mask]:
        regions = calibrated(probabilities, slice_mm) if outliner.networks else probabilities
        masks = (Mask.from_probability(region, lattice.cropped(box), reference) for region in regions)
        return dict(zip(REGIONS, masks, strict=True))

    if len(passes) == 1:
        return Outlines(masks_of(passes[0]), [])
    return Outlines(masks_of(np.mean(passes, 0)), list(map(masks_of, passes)))


def joined(foci: Iterable[dict[str, Mask]], grid: Grid) -> dict[str, Mask]:
    foci = list(foci)
    return {name: Mask.union([focus[name] for focus in foci], grid) for name in REGIONS}


def _merged(boxes: list[Box]) -> list[Box]:
    """Join boxes that overlap, so that no tumour is cut by a seam."""
    apart: list[Box] = []
    for box in boxes:
        while touching := [other for other in apart if not is_empty(overlap(box, other))]:
            apart = [other for other in apart if other not in touching]
            box = enclosing([box, *touching])
        apart.append(box)
    return apart


def _fitted(box: Box) -> Box:
    """The box, widened evenly to sides that the network takes."""
    sides = np.array(box_shape(box))
    fitted = (np.ceil(sides / SIDE_MULTIPLE) * SIDE_MULTIPLE).clip(_MIN_SIDE_VOXELS)
    start = box_start(box) - (fitted - sides) // 2
    return box_between(start, start + fitted)


def _grown(box: Box, tumour: NDArray[np.bool_]) -> Box:
    """The box, moved out on each side that the tumour reaches."""
    extent = bounding_box(tumour)
    if is_empty(extent):
        return box
    low, high = box_start(extent) == 0, box_stop(extent) == tumour.shape
    return box_between(box_start(box) - low * SIDE_MULTIPLE, box_stop(box) + high * SIDE_MULTIPLE)
