"""The losses of shape- and boundary-aware training. Tensors are (batch, region, z, y, x)."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from neurospine.training.losses import SPACE
from neurospine.training.tensors import as_array, as_tensor

RING_SHARE = 0.2
"""How far the ring reaches to either side of the edge, over the radius of a ball of the region's volume."""
SHARPNESS = 30


class Shapes(NamedTuple):
    """`distance` runs from -1 at the deepest voxel to 1 at the furthest, and is all 1 for an empty region."""

    distance: Tensor
    ring: Tensor


def shapes_of(target: Tensor) -> Shapes:
    masks = as_array(target > 0.5)
    distance, ring = np.where(masks, -1, 1).astype(np.float32), np.zeros_like(masks)
    for index in np.ndindex(masks.shape[:2]):
        mask = masks[index]
        if mask.any() and not mask.all():
            inside, outside = ndimage.distance_transform_edt(mask), ndimage.distance_transform_edt(~mask)
            distance[index] = outside / outside.max() - inside / inside.max()
            ring[index] = inside + outside <= max(1, RING_SHARE * np.cbrt(3 * mask.sum() / (4 * np.pi)))
    return Shapes(as_tensor(distance, target.device), as_tensor(ring, target.device))


def distance_loss(predicted: Tensor, true: Tensor, weight: Tensor) -> Tensor:
    """L1, and a product term that is -1/3 where the two agree and positive where their signs differ."""
    product = true * predicted
    signs = -product / (product + true**2 + predicted**2 + 1e-5)
    return (weight * ((predicted - true).abs() + signs)).mean()


def boundary_loss(probability: Tensor, target: Tensor, ring: Tensor) -> Tensor:
    """Inside the ring: one less the Dice, and the mean squared error of the gradient."""
    overlap, total = (ring * probability * target).sum(SPACE), (ring * (probability + target)).sum(SPACE)
    error = probability - target
    slopes = sum(error.diff(dim=axis, append=error.narrow(axis, -1, 1)) ** 2 for axis in SPACE)
    return 1 - ((2 * overlap + 1) / (total + 1)).mean() + (ring * slopes).sum() / ring.sum().clamp(min=1)


def consistency_loss(coarse: Tensor, distance: Tensor, final: Tensor) -> Tensor:
    """The mean squared difference between each pair of the three answers, all as probabilities."""
    from_distance = torch.sigmoid(-SHARPNESS * distance)
    return ((coarse - final) ** 2 + (coarse - from_distance) ** 2 + (final - from_distance) ** 2).mean() / 3


def adversarial_loss(
    judge: torch.nn.Module, evidence: Tensor, labelled_count: int, strength: float
) -> Tensor:
    """The judge learns to tell labelled samples, which come first, from the rest.

    The gradient that reaches the unlabelled evidence is reversed, so the network learns to deceive it.
    """
    labelled, unlabelled = evidence[:labelled_count].detach(), evidence[labelled_count:]
    reversed_gradient = unlabelled.detach() - strength * (unlabelled - unlabelled.detach())
    verdicts = judge(torch.cat([labelled, reversed_gradient])).float().flatten(1).mean(1)
    truth = (torch.arange(len(verdicts), device=verdicts.device) < labelled_count).float()
    return torch.nn.functional.binary_cross_entropy_with_logits(verdicts, truth)
