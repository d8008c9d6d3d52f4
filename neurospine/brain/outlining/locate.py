"""The cascade's first step: find the brain, and anything that may be tumour, in the whole head at 2 mm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from neurospine.brain.inputs import head_corners_ras
from neurospine.brain.outlining.channels import LOCATE_SPACING_MM, locate_input, stacked
from neurospine.brain.outlining.hints import ranked_hints
from neurospine.brain.sequences import SEQUENCES
from neurospine.errors import InputError
from neurospine.images import Grid, Mask, Point, Scan
from neurospine.networks import SIDE_MULTIPLE, Model, Runner, nested_probabilities

_SUSPECT_PROBABILITY = 0.3
_LARGE_SUSPECT_ML = 5
_MIN_BRAIN_ML = 50


@dataclass(frozen=True)
class Located:
    """`brain_membership` is above one half in the brain, and places its edge between the coarse voxels.

    `hints` are places where a small enhancing focus may lie, the likeliest first.
    """

    brain: Mask
    brain_membership: sitk.Image
    suspects: list[Mask]
    hints: Sequence[Point] = ()


def locate(scans: Mapping[str, Scan], model: Model, runner: Runner) -> Located:
    reference = next(iter(scans.values()))
    grid = Grid.around(head_corners_ras(reference), LOCATE_SPACING_MM, margin_mm=3, multiple=SIDE_MULTIPLE)
    channels = locate_input(stacked(scans, grid))
    in_brain, in_tumour = nested_probabilities(runner.run(model, channels))
    pieces = Mask.from_array(in_brain > 0.5, grid).parts()
    if not pieces or pieces[0].volume_ml < _MIN_BRAIN_ML:
        raise InputError(f"No brain was found in {reference.name}. Give an MRI of the head.")
    brain = pieces[0].filled()
    inside = brain.within(grid.box)
    membership = np.where(inside, in_brain.clip(0.6), in_brain.clip(max=0.49))
    suspects = Mask.from_array((in_tumour > _SUSPECT_PROBABILITY) & inside, grid).parts()
    large = Mask.union([each for each in suspects if each.volume_ml > _LARGE_SUSPECT_ML], grid)
    images = {name: channel for name, channel in zip(SEQUENCES, channels, strict=True) if name in scans}
    return Located(brain, grid.image(membership), suspects, ranked_hints(in_tumour, images, brain, large))
