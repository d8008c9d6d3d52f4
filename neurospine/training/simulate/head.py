"""Put a skull-stripped brain back in a head. Levels are T1, T1c, T2 and FLAIR, with brain tissue near 1."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from neurospine.training.augment import blur, coordinates, ramp, resize, waves
from neurospine.training.chance import Chance
from neurospine.training.tensors import as_tensor

# From the brain outwards: the range of a layer's thickness in mm, and its usual level in each sequence.
LAYERS = {
    "fluid": ((0.0, 3.5), (0.3, 0.3, 2.0, 0.3)),
    "dura": ((0.0, 1.5), (0.7, 1.5, 0.6, 0.7)),
    "inner table": ((0.8, 3.0), (0.12, 0.12, 0.1, 0.1)),
    "marrow": ((0.0, 6.0), (1.0, 1.0, 0.8, 0.8)),
    "outer table": ((0.8, 3.0), (0.12, 0.12, 0.1, 0.1)),
    "muscle": ((0.0, 8.0), (0.75, 0.85, 0.45, 0.6)),
    "fat": ((2.0, 8.0), (1.9, 1.8, 1.3, 1.3)),
    "skin": ((1.0, 2.5), (0.8, 0.9, 0.6, 0.7)),
}
FIT_SHRINK, FIT_STEPS = 4, 100


def tissue_levels(chance: Chance) -> Tensor:
    """A (sequence, layer) table for one imagined patient and scanner."""
    usual = np.array([levels for _, levels in LAYERS.values()]).T
    spread = chance.numbers.normal(0, 0.25, usual.shape) + chance.numbers.normal(0, 0.25, len(LAYERS))
    return as_tensor(usual * np.exp(spread), chance.device)


def layered_head(chance: Chance, distance_mm: Tensor, step_mm: float) -> Tensor:
    """Meninges, skull and scalp, as shells of uneven thickness at a distance from the brain."""
    side = distance_mm.shape[-1]
    usual_mm = chance.channels([chance.uniform(*span) for span, _ in LAYERS.values()])
    outer_mm = (usual_mm * (0.5 * waves(chance, side, side / 14, len(LAYERS))).exp()).cumsum(0)
    within = ramp(outer_mm - distance_mm, -step_mm / 2, step_mm / 2)
    shares = torch.cat([within[:1], within[1:] - within[:-1]])
    return (tissue_levels(chance) @ shares.flatten(1)).view(4, side, side, side)


def add_face_and_neck(chance: Chance, outside: Tensor, distance_mm: Tensor, step_mm: float) -> Tensor:
    """Fill the space under the brain with a jumble of tissues, some as grey as brain and close to it."""
    side = outside.shape[-1]
    pattern = waves(chance, side, side / chance.factor(4, 12), stretch=chance.pick([1, 2]))
    pattern = pattern[0] * chance.uniform(1.5, 5) + chance.uniform(0, len(LAYERS))
    tissues = blur(tissue_levels(chance)[:, pattern.floor().long() % len(LAYERS)], 0.55)
    height_mm = coordinates(side, [side / 2] * 3, chance.device)[0] * step_mm
    uneven = waves(chance, side, 6)
    below = ramp(25 * uneven - height_mm, 10, 16)
    gap = ramp(distance_mm - chance.factor(1, 8) * uneven.flip(3).exp(), -1, 1)
    return torch.lerp(outside, tissues, below * gap * (distance_mm < chance.uniform(35, 75)))


def fit_head(head_brain: Tensor, brains: Sequence[Tensor]) -> np.ndarray:
    """For each brain mask, the coarse displacement in voxels that wraps a real head around it."""
    shape = head_brain.shape[1:]
    small = [length // FIT_SHRINK for length in shape]
    targets = torch.stack([resize(blur(brain.float(), 3), small) for brain in brains])
    source = resize(blur(head_brain.float(), 3), small).expand_as(targets)
    identity = torch.eye(3, 4, device=targets.device)[None]
    grid = functional.affine_grid(identity, [1, 1, *small], align_corners=False)
    broad, fine = (targets.new_zeros(len(brains), 3, n, n, n).requires_grad_() for n in (2, 7))
    optimiser = torch.optim.Adam([{"params": [broad], "lr": 0.01}, {"params": [fine], "lr": 0.002}])
    for _ in range(FIT_STEPS):
        knots = fine + functional.interpolate(broad, fine.shape[2:], mode="trilinear", align_corners=True)
        field = functional.interpolate(knots, small, mode="trilinear", align_corners=True)
        wrapped = functional.grid_sample(source, grid + field.permute(0, 2, 3, 4, 1), align_corners=False)
        optimiser.zero_grad()
        ((wrapped - targets).square().sum() + 20 * fine.square().sum()).backward()
        optimiser.step()
    return np.array(knots.detach().flip(1).tolist()) * np.reshape(shape, (3, 1, 1, 1)) / 2
