"""The cascade's first step: find the brain, and anything that may be tumour, in the whole head at 2 mm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from neurospine.brain.inputs import LOCATE_SPACING_MM, locate_input, stacked
from neurospine.brain.study import head_corners_ras
from neurospine.errors import InputError
from neurospine.images import Grid, Mask, Point, Scan, as_point
from neurospine.images.boxes import box_start
from neurospine.networks import SIDE_MULTIPLE, Model, Runner, nested_probabilities

SUSPECT_PROBABILITY, _HINT_PROBABILITY = 0.3, 0.03
_MIN_BRAIN_ML = 50


@dataclass(frozen=True)
class Located:
    """`brain_membership` is above one half in the brain, and places its edge between the coarse voxels.

    `hints` are places too faint to be suspects, the likeliest first.
    """

    brain: Mask
    brain_membership: sitk.Image
    suspects: list[Mask]
    hints: Sequence[Point] = ()


def locate(scans: Mapping[str, Scan], model: Model, runner: Runner) -> Located:
    reference = next(iter(scans.values()))
    grid = Grid.around(head_corners_ras(reference), LOCATE_SPACING_MM, margin_mm=3, multiple=SIDE_MULTIPLE)
    in_brain, in_tumour = nested_probabilities(runner.run(model, locate_input(stacked(scans, grid))))
    pieces = Mask.from_array(in_brain > 0.5, grid).parts()
    if not pieces or pieces[0].volume_ml < _MIN_BRAIN_ML:
        raise InputError(f"No brain was found in {reference.name}. Give an MRI of the head.")
    brain = pieces[0].filled()
    inside = brain.within(grid.box)
    membership = np.where(inside, in_brain.clip(0.6), in_brain.clip(max=0.49))
    suspects = Mask.from_array((in_tumour > SUSPECT_PROBABILITY) & inside, grid).parts()
    return Located(brain, grid.image(membership), suspects, _hints(in_tumour * inside, grid))


def _hints(in_tumour: NDArray[np.float32], grid: Grid) -> list[Point]:
    peaks = []
    for patch in Mask.from_array(in_tumour > _HINT_PROBABILITY, grid).parts():
        probabilities = in_tumour[patch.box] * patch.voxels
        if probabilities.max() <= SUSPECT_PROBABILITY:
            peak = box_start(patch.box) + np.unravel_index(probabilities.argmax(), probabilities.shape)
            peaks.append((-probabilities.max(), as_point(grid.to_ras(peak))))
    return [point for _, point in sorted(peaks)]
