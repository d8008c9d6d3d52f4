"""How brain MRI differs between scanners and protocols. Images are T1, T1c, T2 and FLAIR."""

import numpy as np
import torch
from torch import Tensor

from neurospine.training.augment import blur, thick_slices, waves
from neurospine.training.chance import Chance

THICKEST_MM = 6.5


def protocol(chance: Chance, available: np.ndarray, incomplete: float) -> np.ndarray:
    """Which sequences were scanned: with probability `incomplete`, only some of those available."""
    kept = available & (chance.numbers.random(4) < 0.6)
    return kept if chance.happens(incomplete) and kept.any() else available


def vary_contrast(chance: Chance, levels: Tensor, shading: float) -> tuple[Tensor, Tensor]:
    """Another coil shading and gamma for each sequence, whose brain tissue is near 1; and the gammas."""
    bias = waves(chance, levels.shape[-1], chance.pick([3, 4]), channels=4) * chance.uniform(0, shading)
    gamma = chance.gains(4, 0.25)
    return (levels.clamp(min=0) * bias.exp()) ** gamma, gamma


def acquire(chance: Chance, images: Tensor, step_mm: float) -> Tensor:
    """Give the sequences thick slices, mostly in one plane, or make them softer or sharper."""
    if chance.happens(0.22):
        planes = [0, 0, 0, 1, 2]
        usual = chance.pick(planes)
        sequences = list(images.split(1))
        for index in np.flatnonzero(chance.numbers.random(4) < 0.7):
            axis = usual if chance.happens(0.75) else chance.pick(planes)
            sequences[index] = thick_slices(sequences[index], axis, chance.uniform(2, THICKEST_MM) / step_mm)
        return torch.cat(sequences)
    if chance.happens(0.3):
        return torch.lerp(images, blur(images, chance.uniform(0.5, 0.9)), chance.uniform(-1, 1))
    return images
