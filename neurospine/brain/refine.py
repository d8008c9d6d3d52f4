"""The cascade's second step: outline the three regions at 1 mm, in a box around each suspect focus."""

import itertools
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from neurospine.brain.calibration import calibrated
from neurospine.brain.inputs import REFINE_SPACING_MM, BrainStatistics, stacked
from neurospine.brain.locate import Located
from neurospine.brain.regions import REGIONS
from neurospine.images import Box, Grid, Mask, Scan, bounding_box, resample
from neurospine.images.boxes import box_between, box_shape, box_start, box_stop, enclosing, is_empty, overlap
from neurospine.images.grid import LPS_TO_RAS
from neurospine.networks import SIDE_MULTIPLE, Model, Runner, nested_probabilities
from neurospine.progress import Progress

_MARGIN_MM = 10
_MIN_SIDE_VOXELS = 2 * SIDE_MULTIPLE
_MAX_GROWTHS = 3


def refine(
    scans: Mapping[str, Scan], located: Located, model: Model, runner: Runner, progress: Progress
) -> dict[str, Mask]:
    """WT, TC and ET on the reference's grid."""
    reference = next(iter(scans.values())).grid
    lattice = _lattice(reference)
    statistics = BrainStatistics.of(scans, located.brain)

    def probabilities_in(box: Box) -> NDArray[np.float32]:
        grid = lattice.cropped(box)
        in_brain = resample(located.brain_membership, grid) > 0.5
        logits = runner.run(model, statistics.refine_input(stacked(scans, grid), in_brain))
        return nested_probabilities(logits) * in_brain

    foci = [lattice.box_around(each.grid.corners_ras(each.box), _MARGIN_MM) for each in located.suspects]
    boxes = _merged([box for box in foci if not is_empty(box)])
    found: dict[str, list[Mask]] = {name: [] for name in REGIONS}
    for done, focus in enumerate(boxes):
        progress(done / len(boxes), f"Outlining focus {done + 1} of {len(boxes)}")
        box = _fitted(focus)
        probabilities = probabilities_in(box)
        for _ in range(_MAX_GROWTHS):
            if (grown := _grown(box, probabilities[0] > 0.5)) == box:
                break
            box, probabilities = grown, probabilities_in(grown)
        for name, probability in zip(REGIONS, calibrated(probabilities), strict=True):
            found[name].append(Mask.from_probability(probability, lattice.cropped(box), reference))
    return {name: Mask.union(masks, reference) for name, masks in found.items()}


def _lattice(reference: Grid) -> Grid:
    """A 1 mm grid over the reference that shares a voxel centre with it, so a 1 mm scan is not blurred."""
    lattice = Grid.around(reference.corners_ras(), REFINE_SPACING_MM, margin_mm=_MARGIN_MM)
    corner_voxels = reference.to_ras(list(itertools.product(*((0, side - 1) for side in reference.shape))))
    anchor = lattice.to_index(max(corner_voxels, key=lambda point: point @ (1.0, 1.1, 1.3)))
    return replace(lattice, origin=tuple((lattice.to_ras(anchor - anchor.round()) * LPS_TO_RAS).tolist()))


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
