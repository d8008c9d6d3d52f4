"""Simulate an angiogram from the share of each voxel that vessel and sac fill. Blood is near 1."""

import numpy as np
import torch
from torch import Tensor

from neurospine.training.augment import ANY_ANGLE, View, blur, grain, pose, ramp, thick_slices, waves
from neurospine.training.chance import Chance


def angiogram(chance: Chance, lumen: Tensor, sac: Tensor, step_mm: float) -> Tensor:
    """Uneven contrast, sometimes bone, and the scanner's blur, dark rims and streaks."""
    side = lumen.shape[-1]
    sac_filling = 1 - chance.uniform(0, 0.7) ** 2
    density = lumen * (1 / sac_filling + (1 - 1 / sac_filling) * blur(sac, 2.5))
    density *= (chance.uniform(0, 0.25) * waves(chance, side, chance.pick([4, 7, 11]))).exp()
    if chance.happens(0.2):
        bone = ramp(waves(chance, side, 6), 0.5, 0.75) * (blur(lumen, 2) < 0.08)
        density += bone * chance.factor(0.4, 2.5)
    image = blur(density, chance.factor(0.1, 0.5) / step_mm)
    if chance.happens(0.4):
        image = torch.lerp(image, blur(image, chance.uniform(0.8, 2) / step_mm), -chance.uniform(0, 0.4))
    drawn_out = np.diag([32, 32, 2.5]) / side @ pose(chance, 1, ANY_ANGLE)
    streaks = View(side, np.array([27.5, 27.5, 2.5]), drawn_out).read(chance.noise(1, 56, 56, 6))
    return image + streaks * chance.factor(0.005, 0.12)


def degrade(chance: Chance, image: Tensor, step_mm: float) -> Tensor:
    """Noise, thicker slices, a window applied on export, and error in the intensity scale."""
    noise = grain(chance, image.shape[-1], chance.factor(0.1, 0.4) / step_mm)
    image = image + noise * chance.factor(0.01, 0.2)
    if chance.happens(0.15):
        image = thick_slices(image, chance.pick([0, 1, 2]), chance.uniform(0.4, 1) / step_mm)
    if chance.happens(0.2):
        image = image.clamp(chance.uniform(-0.1, 0.25), chance.uniform(0.8, 2))
    return image * chance.factor(0.7, 1.45) + chance.numbers.normal(0, 0.05)
