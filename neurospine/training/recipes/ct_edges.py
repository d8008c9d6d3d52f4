"""Samples for a small network that marks the spine's surface in CT, for the HMRF not to smooth across."""

from collections.abc import Iterator, Sequence

import torch

from neurospine.training.chance import Chance
from neurospine.training.losses import surface_voxels
from neurospine.training.recipes.base import Batch, Loader, Recipe, Sample
from neurospine.training.recipes.spine import SpineRecipe


class EdgeRecipe(Recipe):
    """The spine network's samples, z-scored, with the surface in place of the bone."""

    regions = ("edge",)
    gpu_batches = (Batch(64, 8),)
    cpu_batches = (Batch(48, 2),)

    def __init__(self, cases: Sequence[Loader], device: torch.device) -> None:
        self._spines = SpineRecipe(cases, device)

    def draw(self, chance: Chance, side: int) -> Sample:
        return _edges_of(self._spines.draw(chance, side))

    def examples(self, side: int) -> Iterator[Sample]:
        return map(_edges_of, self._spines.examples(side))


def _edges_of(spine: Sample) -> Sample:
    linear = spine.image.sinh()  # HU again, but for a factor
    return Sample(
        (linear - linear.mean()) / (linear.std() + 1e-3), surface_voxels(spine.target[:1]), spine.weight[:1]
    )
