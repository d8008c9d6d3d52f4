"""A brain study held for sampling, and the lesions that both brain recipes add to it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import SimpleITK as sitk
import torch
from scipy import ndimage
from torch import Tensor

from neurospine.brain.outlining.channels import BrainStatistics, stacked
from neurospine.brain.sequences import SEQUENCES
from neurospine.images import Grid, Mask, Scan, resample
from neurospine.parallel import in_threads
from neurospine.training.augment import View, blur, ramp, some_points
from neurospine.training.chance import Chance
from neurospine.training.recipes.base import Scans
from neurospine.training.simulate import lesions
from neurospine.training.tensors import as_array, as_tensor

REGION_LABELS = (1, 2, 3), (1, 3), (3,)
IMAGES, BRAIN, REGIONS, WHITE = slice(0, 4), slice(4, 5), slice(5, 8), slice(8, 9)

SMALLEST_LESION_ML = 0.1
FOCUS_MM = 7, 24
FOCUS_MARGIN_MM = 8


@dataclass(frozen=True)
class Study:
    """`volume` holds the z-scored sequences, the brain, the three regions and where plaques may lie.

    A sequence divided by its mean in the brain is 1 + z * `contrast`. Points are voxels of `volume`.
    """

    volume: Tensor
    step_mm: float
    available: np.ndarray
    contrast: np.ndarray
    healthy_points: np.ndarray
    lesion_points: list[np.ndarray]
    unenhanced_core: bool
    has_skull: bool

    @classmethod
    def read(cls, scans: Scans, grid: Grid, device: torch.device) -> Self:
        labels = sitk.GetArrayViewFromImage(scans["labels"])
        regions = [Mask.from_array(np.isin(labels, kept), Grid.of(scans["labels"])) for kept in REGION_LABELS]
        whole, core, enhancing = regions
        brain = Mask.from_image(scans["brain"])
        masks = np.stack([resample(mask.image(), grid) for mask in [brain, *regions]])
        sequences = {name: Scan(scans[name], title) for name, title in SEQUENCES.items() if name in scans}
        if not whole and "t1" in sequences:  # with nothing to enhance, T1 can stand in for T1c
            sequences.setdefault("t1c", sequences["t1"])
        images, available = stacked(sequences, grid), np.array([name in sequences for name in SEQUENCES])
        scalp = ndimage.maximum_filter(masks[0] > 0, 7) & ~ndimage.maximum_filter(masks[0] > 0, 5)
        has_skull = bool(np.count_nonzero(images[available.argmax()][scalp]) > scalp.sum() / 2)
        statistics = BrainStatistics.of(sequences, brain).by_sequence
        mean, deviation = np.array([statistics.get(name, (0, 1)) for name in SEQUENCES], np.float32).T
        images = (images - mean[:, None, None, None]) / deviation[:, None, None, None]
        volume, step_mm = as_tensor(np.concatenate([images, masks]), device), grid.spacing[0]
        white = lesions.white_matter(volume[IMAGES], volume[BRAIN], volume[REGIONS][:1], step_mm)
        clear = (blur(volume[BRAIN], 2 / step_mm) > 0.97) & (blur(volume[REGIONS][:1], 4 / step_mm) < 0.01)
        parts = [part for part in whole.parts() if part.volume_ml >= SMALLEST_LESION_ML]
        return cls(
            volume=torch.cat([volume, white]).half(),
            step_mm=step_mm,
            available=available,
            contrast=deviation / np.where(available, mean, np.inf),
            healthy_points=some_points(as_array(clear[0])),
            lesion_points=[_points_of(part, grid) for part in parts],
            unenhanced_core=enhancing.count < lesions.LEAST_ENHANCING_SHARE * core.count,
            has_skull=has_skull,
        )

    @property
    def odds(self) -> float:
        """Brains without a tumour, and cores that do not enhance, are rare, so they are drawn more often."""
        return 2.5 if self.unenhanced_core else 1.0 if self.lesion_points else 1.5

    def tumour_point(self, chance: Chance) -> np.ndarray:
        """A point in some lesion. Small lesions get more than their share by volume."""
        return chance.row(chance.pick(self.lesion_points, [len(p) ** 0.5 for p in self.lesion_points]))


def donors_of(studies: list[Study]) -> list[Tensor]:
    """The tumours that can be grafted into other brains as small foci."""
    complete = [study.volume for study in studies if study.available.all()]
    tumours = in_threads(
        lambda v: lesions.miniature(v[IMAGES].float() * v[BRAIN], v[REGIONS].float()), complete
    )
    return [tumour for tumour in tumours if tumour is not None]


def _points_of(mask: Mask, grid: Grid) -> np.ndarray:
    return grid.to_index(mask.grid.cropped(mask.box).to_ras(some_points(mask.voxels, 10_000)))


def graft_foci(
    chance: Chance,
    study: Study,
    view: View,
    patch: Tensor,
    donors: list[Tensor],
    sizes_mm: list[float],
    *,
    central: bool = False,
) -> Tensor:
    """Graft a focus of each size into healthy brain in a patch of the study, and return where they went."""
    places = torch.zeros_like(patch[BRAIN])
    sites = view.to_patch(study.healthy_points)
    off_centre = np.abs(sites - (view.side - 1) / 2).max(1)
    sites = sites[
        off_centre < (view.side / 8 if central else view.side / 2 - FOCUS_MARGIN_MM / study.step_mm)
    ]
    for size_mm in sizes_mm if donors and len(sites) else []:
        room = ramp(patch[BRAIN], 0.6, 1) * (1 - patch[REGIONS][:1])
        donor, site = chance.pick(donors), chance.row(sites)
        place = lesions.graft_focus(
            chance, patch[IMAGES], patch[REGIONS], room, donor, site, size_mm / study.step_mm
        )
        places = torch.maximum(places, place)
    return places
