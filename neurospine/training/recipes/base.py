"""What the loop asks of a recipe."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import ClassVar, NamedTuple

import SimpleITK as sitk
import torch
from torch import Tensor

from neurospine.training.chance import Chance
from neurospine.training.losses import region_loss

Scans = Mapping[str, sitk.Image]
"""One case's images by role, such as `flair` or `labels`."""

Loader = Callable[[], Scans]
"""Reads a case. Recipes keep only what they sample from, so few cases are in memory whole at once."""


class Sample(NamedTuple):
    """A network's input, what it should answer, and how much each voxel of the answer matters."""

    image: Tensor
    target: Tensor
    weight: Tensor


class Batch(NamedTuple):
    side: int
    size: int


class Recipe(ABC):
    """Turns cases into an endless supply of samples for one network."""

    regions: ClassVar[tuple[str, ...]]
    """The nested regions that the network's first channels stand for."""

    gpu_batches: ClassVar[tuple[Batch, ...]]
    cpu_batches: ClassVar[tuple[Batch, ...]]
    """The first is the usual batch. The others take turns with it once normalisation is frozen."""

    @abstractmethod
    def __init__(self, cases: Sequence[Loader], device: torch.device) -> None: ...

    @abstractmethod
    def draw(self, chance: Chance, side: int) -> Sample:
        """A random, augmented cube."""

    @abstractmethod
    def examples(self, side: int) -> Iterator[Sample]:
        """The same few cubes of each case at every call, for validation."""

    @staticmethod
    def loss(logits: Tensor, target: Tensor, weight: Tensor) -> Tensor:
        return region_loss(logits, target, weight)
