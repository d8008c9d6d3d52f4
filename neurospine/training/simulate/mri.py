"""How brain MRI differs between scanners and protocols. Images are T1, T1c, T2 and FLAIR."""

import numpy as np
import torch
from torch import Tensor

from neurospine.brain.sequences import SEQUENCES
from neurospine.training.augment import blur, thick_slices, waves
from neurospine.training.chance import Chance
from neurospine.training.simulate.lesions import FLAIR, T2

THICKEST_MM = 6.5
# The sequences of a sample, and the percentage of samples that have just those.
PROTOCOLS = {
    "t1 t1c t2 flair": 70,
    "t1c": 7,
    "t1c flair": 5,
    "flair": 3,
    "t1 t1c": 2.5,
    "t1 t2 flair": 2.5,
    "t2": 1.5,
    "t1c t2": 1.5,
    "t1c t2 flair": 1.5,
    "t1 t1c flair": 1.5,
    "t1 t1c t2": 1.5,
    "t1 flair": 1,
    "t2 flair": 1,
    "t1 t2": 0.5,
}


def protocol(chance: Chance, available: np.ndarray) -> np.ndarray:
    """Which of the available sequences were scanned."""
    names = chance.pick(list(PROTOCOLS), list(PROTOCOLS.values())).split()
    kept = available & np.isin(list(SEQUENCES), names)
    return kept if kept.any() else available


def oedema_weight(present: np.ndarray, regions: Tensor) -> Tensor | float:
    """Without T2 or FLAIR oedema hardly shows, and missing it must not make the network doubt the core."""
    return 1.0 if present[T2] or present[FLAIR] else 1 - 0.85 * (regions[:1] - regions[1:2])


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
