"""Losses and scores of nested regions. Tensors are (batch, channel, z, y, x)."""

import torch
from torch import Tensor
from torch.nn import functional

SPACE = (2, 3, 4)
SMOOTHING_VOXELS = 50


def log_probabilities(logits: Tensor) -> Tensor:
    """Each channel is conditional on the one before, so the regions nest."""
    return functional.logsigmoid(logits).cumsum(1)


def region_loss(logits: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """Cross-entropy, Dice over the batch, and Dice of each sample so that small lesions count."""
    log_p = log_probabilities(logits)
    p = log_p.exp()
    entropy = -(weight * (target * log_p + (1 - target) * torch.log1p(1e-6 - p))).mean()
    overlap, total = (weight * p * target).sum(SPACE), (weight * (p * p + target * target)).sum(SPACE)
    return 2 * entropy + 1 - (_dice(overlap, total) + _dice(overlap.sum(0), total.sum(0))) / 2


def _dice(overlap: Tensor, total: Tensor) -> Tensor:
    return ((2 * overlap + SMOOTHING_VOXELS) / (total + SMOOTHING_VOXELS)).mean()


def hard_dice(logits: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """The Dice of each sample and region, over the voxels that have weight; 1 where both are empty."""
    found = (log_probabilities(logits).exp() > 0.5) & (weight > 0)
    true = (target > 0.5) & (weight > 0)
    total = found.sum(SPACE) + true.sum(SPACE)
    return torch.where(total > 0, 2 * (found & true).sum(SPACE) / total, 1.0)


def surface_voxels(share: Tensor) -> Tensor:
    """1 in the voxel nearest to each vertex of the marching-cubes surface at one half.

    Those vertices lie where the share, interpolated between two neighbours, crosses one half.
    """
    above, marked = share - 0.5, torch.zeros_like(share, dtype=torch.bool)
    for axis in -3, -2, -1:
        pairs = share.shape[axis] - 1
        here, there = above.narrow(axis, 0, pairs), above.narrow(axis, 1, pairs)
        crossed, nearer = (here > 0) != (there > 0), here.abs() - there.abs()
        marked.narrow(axis, 0, pairs).logical_or_(crossed & (nearer <= 0))
        marked.narrow(axis, 1, pairs).logical_or_(crossed & (nearer >= 0))
    return marked.float()
