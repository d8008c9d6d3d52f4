"""Samples for the network that finds the brain and every tumour in it, at 2 mm, skull on or off."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from neurospine.brain.outlining.channels import LOCATE_SPACING_MM as STEP_MM
from neurospine.images import Grid, Mask
from neurospine.parallel import in_threads
from neurospine.training.augment import View, coordinates, pose, ramp, waves
from neurospine.training.chance import Chance
from neurospine.training.recipes.base import Batch, Loader, Recipe, Sample, Scans
from neurospine.training.recipes.brain_study import (
    BRAIN,
    FOCUS_MM,
    IMAGES,
    REGIONS,
    WHITE,
    Study,
    donors_of,
    graft_foci,
)
from neurospine.training.simulate import head, lesions, mri
from neurospine.training.simulate.lesions import T1C
from neurospine.training.tensors import as_array, as_tensor

CANVAS = 112, 128, 112
MIDDLE = (np.array(CANVAS) - 1) / 2
NEARNESS = slice(9, 10)
"""The channel that holds `FAR_MM` less the distance to the brain, and so is zero beyond the canvas."""
FAR_MM = 80
MOST_HEADS = 6
FOCUS_EMPHASIS, PLAQUE_EMPHASIS = 10, 4


class LocateRecipe(Recipe):
    regions = "brain", "tumour"
    gpu_batches = Batch(96, 4), Batch(80, 4)
    cpu_batches = (Batch(80, 2),)

    def __init__(self, cases: Sequence[Loader], device: torch.device) -> None:
        self._studies = in_threads(lambda load: _read(load(), device), cases)
        self._donors = donors_of(self._studies)
        self._heads = [study for study in self._studies if study.has_skull][:MOST_HEADS]
        stripped = {index: s.volume[BRAIN] for index, s in enumerate(self._studies) if not s.has_skull}
        self._wraps = [
            dict(zip(stripped, head.fit_head(study.volume[BRAIN], list(stripped.values())), strict=True))
            for study in (self._heads if stripped else [])
        ]
        self._odds = [study.odds * (2 if study.has_skull else 1) for study in self._studies]

    def draw(self, chance: Chance, side: int) -> Sample:
        index = chance.pick(range(len(self._studies)), self._odds)
        study = self._studies[index]
        present = mri.protocol(chance, study.available)
        if chance.happens(0.04):  # the brain must be found in a lone T1 too
            present = np.arange(4) == study.available.argmax()
        matrix = pose(chance, chance.factor(0.85, 1.2), chance.pick([8, 15, 30]), flips=(2,))
        view = View(side, MIDDLE + chance.offset(side / 8), matrix).warped(chance, 0.1)
        patch = view.read(study.volume)
        emphasis = self._add_lesions(chance, study, view, patch, present)
        levels = _levels(study, patch, view.read(torch.ones_like(study.volume[BRAIN])))
        brain, distance_mm = patch[BRAIN], FAR_MM - patch[NEARNESS]
        skull = (
            "own"
            if study.has_skull
            else chance.pick(["none", "layers", "real"], [4, 2.5, 3.5 * bool(self._wraps)])
        )
        if skull == "none":
            levels *= ramp(brain, 0, 0.2)
        else:
            if skull == "own":
                outside = levels
            elif skull == "layers":
                outside = head.layered_head(chance, distance_mm, STEP_MM)
            else:
                outside, other_brain = self._real_head(chance, index, view)
                brain = torch.maximum(brain, other_brain)
            if chance.happens(0.75):
                jumble = head.add_face_and_neck(chance, outside, distance_mm, STEP_MM)
                outside = torch.lerp(jumble, outside, brain)
            # A stripped brain's levels already fade to zero across its edge.
            inside = levels * patch[BRAIN] if study.has_skull else levels * ramp(patch[BRAIN], 0, 0.2)
            levels = inside + outside * (1 - patch[BRAIN])
        images = _scan(chance, levels) * chance.channels(present)
        target = torch.cat([brain, torch.minimum(brain, patch[REGIONS][:1])])
        return Sample(images, target, torch.cat([torch.ones_like(brain), emphasis]))

    def examples(self, side: int) -> Iterator[Sample]:
        view = View(side, MIDDLE, np.eye(3))
        for study in self._studies:
            patch = view.read(study.volume)
            levels = _levels(study, patch, view.read(torch.ones_like(study.volume[BRAIN])))
            target = torch.cat([patch[BRAIN], patch[REGIONS][:1]])
            yield Sample(foreground_scaled(levels), target, torch.ones_like(target))

    def _add_lesions(
        self, chance: Chance, study: Study, view: View, patch: Tensor, present: np.ndarray
    ) -> Tensor:
        """Vary the tumour and add plaques and foci to the patch. Returns the weight of each voxel."""
        lesions.vary_tumour(chance, patch[IMAGES], patch[REGIONS])
        emphasis = torch.ones_like(patch[BRAIN])
        if chance.happens(0.35):
            emphasis += PLAQUE_EMPHASIS * lesions.add_plaques(chance, patch[IMAGES], patch[WHITE], STEP_MM)
        if not study.lesion_points and chance.happens(0.4):
            graft_foci(chance, study, view, patch, self._donors, [chance.uniform(30, 55)])
        # Without T1c nothing tells a small focus from a plaque, so none is grafted.
        if present[T1C] and chance.happens(0.6):
            sizes_mm = [chance.factor(*FOCUS_MM) for _ in range(chance.pick([1, 2, 3]))]
            emphasis += FOCUS_EMPHASIS * graft_foci(chance, study, view, patch, self._donors, sizes_mm)
        return emphasis * mri.oedema_weight(present, patch[REGIONS])

    def _real_head(self, chance: Chance, index: int, view: View) -> tuple[Tensor, Tensor]:
        """A real head wrapped around a study's brain, with its scalp's contrast varied; and its own brain."""
        chosen = chance.pick(range(len(self._heads)))
        donor, view = self._heads[chosen], view.displaced(self._wraps[chosen][index], CANVAS)
        patch = view.read(donor.volume[: BRAIN.stop])
        levels = _levels(donor, patch, view.read(torch.ones_like(donor.volume[BRAIN])))
        levels = torch.stack(
            [levels[n if donor.available[n] else donor.available.argmax()] for n in range(4)]
        )
        shading = (chance.uniform(0, 0.4) * waves(chance, view.side, 9, channels=4)).exp()
        return torch.lerp(levels ** chance.gains(4, 0.3) * shading, levels, patch[BRAIN]), patch[BRAIN]


def _read(scans: Scans, device: torch.device) -> Study:
    middle = Grid.around(Mask.from_image(scans["brain"]).centre_ras, STEP_MM)
    grid = replace(middle, size=CANVAS[::-1], origin=tuple(middle.origin - STEP_MM * MIDDLE[::-1]))
    study = Study.read(scans, grid, device)
    outside = as_array(study.volume[BRAIN] < 0.5)
    distance_mm = (ndimage.distance_transform_edt(outside) - 0.5) * STEP_MM
    nearness = as_tensor((FAR_MM - distance_mm).clip(0), device).half()
    return replace(study, volume=torch.cat([study.volume, nearness]))


def _levels(study: Study, patch: Tensor, on_canvas: Tensor) -> Tensor:
    """From z-scores to multiples of the brain's mean, which are zero in air."""
    contrast, available = (
        as_tensor(values, patch.device).view(4, 1, 1, 1) for values in (study.contrast, study.available)
    )
    levels = (on_canvas + patch[IMAGES] * contrast) * available
    return torch.where(levels > 0.005, levels, 0)


def foreground_scaled(images: Tensor) -> Tensor:
    """Each sequence over the mean of its voxels that are brighter than its mean, as at inference."""
    space = 1, 2, 3
    bright = images > images.mean(space, keepdim=True)
    return images * bright.sum(space, keepdim=True) / ((images * bright).sum(space, keepdim=True) + 1e-6)


def _scan(chance: Chance, levels: Tensor) -> Tensor:
    """The same head from another scanner, whose sequences may cover only part of it."""
    side = levels.shape[-1]
    images = mri.acquire(chance, mri.vary_contrast(chance, levels, shading=0.18)[0], STEP_MM)
    noise = chance.noise(*images.shape) * chance.uniform(0, 0.05)
    images = (images + (noise if chance.happens(0.2) else noise * (images > 0.02))).abs()
    if chance.happens(0.25):
        height = coordinates(side, [side / 2] * 3, chance.device)[0]
        lowest, highest = chance.numbers.uniform(-60, -22, 4), chance.numbers.uniform(30, 70, 4)
        images *= (height > chance.channels(lowest)) & (height < chance.channels(highest))
    return foreground_scaled(images) * chance.gains(4, 0.12)
