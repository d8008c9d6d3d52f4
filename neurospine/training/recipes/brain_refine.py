"""Samples for the network that outlines a tumour's regions at 1 mm."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from neurospine.brain.outlining.channels import REFINE_SPACING_MM as STEP_MM
from neurospine.images import Grid, Mask
from neurospine.parallel import in_threads
from neurospine.training.augment import View, blur, pose, ramp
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
from neurospine.training.simulate import lesions, mri
from neurospine.training.simulate.lesions import T1C
from neurospine.training.tensors import as_tensor

TIGHT_BOX_VOXELS = 56
USUAL_CONTRAST = 0.25
"""A sequence's standard deviation in the brain, over its mean."""


class RefineRecipe(Recipe):
    regions = "WT", "TC", "ET"
    gpu_batches = Batch(96, 4), Batch(48, 6), Batch(96, 4), Batch(32, 6)
    cpu_batches = Batch(64, 2), Batch(32, 6)

    def __init__(self, cases: Sequence[Loader], device: torch.device) -> None:
        self._studies = in_threads(lambda load: _read(load(), device), cases)
        self._tumours = [study for study in self._studies if study.lesion_points]
        self._donors = donors_of(self._studies)

    def draw(self, chance: Chance, side: int) -> Sample:
        study = chance.pick(self._studies, [study.odds for study in self._studies])
        present = mri.protocol(chance, study.available)
        tight = side <= TIGHT_BOX_VOXELS
        on_tumour = bool(study.lesion_points) and chance.happens(0.35 if tight else 0.9)
        view = _view(chance, study, side, on_tumour, chance.factor(0.8, 1.3))
        patch = view.read(study.volume)
        if chance.happens(0.3):  # imperfect alignment
            moved = chance.pick(range(4))
            patch[moved] = view.moved(chance.numbers.normal(0, 0.6, 3)).read(study.volume[moved, None])[0]
        if not tight and self._tumours and chance.happens(0.25 if study.lesion_points else 0.4):
            self._add_second_tumour(chance, patch, study.available)
        lesions.vary_tumour(chance, patch[IMAGES], patch[REGIONS])
        emphasis = torch.ones_like(patch[BRAIN])
        if chance.happens(0.2 if on_tumour else 0.6):
            emphasis += lesions.add_plaques(chance, patch[IMAGES], patch[WHITE], STEP_MM)
        # Without T1c nothing tells a small focus from a plaque, so none is grafted.
        if present[T1C] and chance.happens(0.3 if on_tumour else 0.55):
            sizes_mm = [chance.factor(*FOCUS_MM) for _ in range(1 if tight else chance.pick([1, 2]))]
            emphasis += 2 * graft_foci(chance, study, view, patch, self._donors, sizes_mm, central=tight)
        images = _scan(chance, patch[IMAGES]) * patch[BRAIN] * chance.channels(present)
        whole, inner = emphasis * mri.oedema_weight(present, patch[REGIONS]), emphasis * float(present[T1C])
        return Sample(images, patch[REGIONS], torch.cat([whole, inner, inner]))

    def examples(self, side: int) -> Iterator[Sample]:
        for study in self._studies:
            points = study.lesion_points[0] if study.lesion_points else study.healthy_points
            for centre in points.mean(0), points[0]:
                patch = View(side, centre.round() + 0.5, np.eye(3)).read(study.volume)
                yield Sample(patch[IMAGES], patch[REGIONS], torch.ones_like(patch[REGIONS]))

    def _add_second_tumour(self, chance: Chance, patch: Tensor, needed: np.ndarray) -> None:
        """Blend in another patient's tumour, often shrunk."""
        donor = chance.pick(self._tumours)
        if donor.available[needed].all():
            other = _view(chance, donor, patch.shape[-1], True, chance.factor(0.9, 2)).read(donor.volume)
            patch.lerp_(other, ramp(blur(other[REGIONS][:1], 2), 0, 0.33) * patch[BRAIN] * other[BRAIN])
            patch[WHITE] *= 1 - ramp(blur(other[REGIONS][:1], 5), 0.005, 0.03)


def _read(scans: Scans, device: torch.device) -> Study:
    brain = Mask.from_image(scans["brain"])
    study = Study.read(scans, Grid.around(brain.grid.corners_ras(brain.box), STEP_MM, margin_mm=2), device)
    scanned = 1 + study.volume[IMAGES] * as_tensor(study.contrast, device).view(4, 1, 1, 1) > 0.002
    study.volume[IMAGES] *= study.volume[BRAIN] * scanned
    return study


def _view(chance: Chance, study: Study, side: int, on_tumour: bool, zoom: float) -> View:
    centre = study.tumour_point(chance) if on_tumour else chance.row(study.healthy_points)
    matrix = pose(chance, zoom, chance.pick([10, 25, 45]), flips=(0, 1, 2))
    return View(side, centre + chance.offset(side / 6 * on_tumour + 2), matrix).warped(chance, 0.14)


def _scan(chance: Chance, images: Tensor) -> Tensor:
    """The same tissue, z-scored, from another scanner."""
    levels, gamma = mri.vary_contrast(chance, 1 + images * USUAL_CONTRAST, shading=0.1)
    images = (levels - 1) * (chance.gains(4, 0.13) / gamma / USUAL_CONTRAST)
    images += chance.channels(chance.numbers.normal(0, 0.12, 4))
    noise = chance.noise(*images.shape) * chance.channels(chance.numbers.uniform(0, 0.5, 4) ** 2)
    return mri.acquire(chance, images + noise, STEP_MM)
