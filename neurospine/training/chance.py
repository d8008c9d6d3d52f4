"""The one source of randomness in training."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from neurospine.training.tensors import as_tensor

T = TypeVar("T")


class Chance:
    """Seeded draws. Decisions are made on the processor, so that a GPU is never waited for."""

    def __init__(self, seed: int | Sequence[int], device: torch.device) -> None:
        self.device = device
        self.numbers = np.random.default_rng(seed)
        self._voxels = torch.Generator(device).manual_seed(int(self.numbers.integers(2**62)))

    def happens(self, probability: float) -> bool:
        return self.numbers.random() < probability

    def pick(self, items: Sequence[T], weights: Sequence[float] | None = None) -> T:
        odds = None if weights is None else np.divide(weights, sum(weights))
        return items[self.numbers.choice(len(items), p=odds)]

    def row(self, table: np.ndarray) -> np.ndarray:
        return table[self.numbers.integers(len(table))]

    def uniform(self, low: float, high: float) -> float:
        return self.numbers.uniform(low, high)

    def factor(self, low: float, high: float) -> float:
        """Log-uniform: as likely to halve as to double."""
        return float(np.exp(self.uniform(np.log(low), np.log(high))))

    def offset(self, reach: float) -> np.ndarray:
        return self.numbers.uniform(-reach, reach, 3)

    def channels(self, values: ArrayLike) -> Tensor:
        """One value for each channel, shaped to combine with a volume."""
        return as_tensor(values, self.device).view(-1, 1, 1, 1)

    def gains(self, count: int, spread: float) -> Tensor:
        """A log-normal factor for each channel."""
        return self.channels(self.numbers.lognormal(0, spread, count))

    def noise(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self._voxels, device=self.device)
