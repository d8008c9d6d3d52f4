"""Muon (Jordan and others, 2024): momentum whose update to each kernel is made nearly orthogonal."""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95
NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315
ITERATIONS = 5
UPDATE_RMS = 0.2
"""That of a typical AdamW update, so that both take the same rate and weight decay."""


def orthogonalised(matrices: list[Tensor]) -> list[Tensor]:
    """Each wide matrix with its singular values brought near 1.

    The iteration runs on the small Gram matrices, padded into one batch, so its cost hardly depends on
    the number of layers.
    """
    size = max(len(matrix) for matrix in matrices)
    gram = matrices[0].new_zeros(len(matrices), size, size)
    for padded, matrix in zip(gram, matrices, strict=True):
        padded[: len(matrix), : len(matrix)] = matrix @ matrix.T
    energy = gram.diagonal(dim1=1, dim2=2).sum(1).view(-1, 1, 1) + 1e-20
    identity = torch.eye(size, device=gram.device)
    gram, transform = gram / energy, identity * energy.rsqrt()
    constant, linear, square = NEWTON_SCHULZ
    for _ in range(ITERATIONS):
        factor = constant * identity + linear * gram + square * gram @ gram
        gram, transform = factor @ gram @ factor, factor @ transform
    return [left[: len(m), : len(m)] @ m for left, m in zip(transform, matrices, strict=True)]


class Muon(torch.optim.Optimizer):
    """For convolution kernels. torch's own takes only matrices, and only in recent releases."""

    def __init__(self, kernels: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(kernels, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        kernels, rate = group["params"], group["lr"]
        gradients = [kernel.grad for kernel in kernels]
        for kernel in kernels:
            if not self.state[kernel]:
                self.state[kernel]["momentum"] = torch.zeros_like(kernel)
        momenta = [self.state[kernel]["momentum"] for kernel in kernels]
        torch._foreach_lerp_(momenta, gradients, 1 - MOMENTUM)
        torch._foreach_lerp_(gradients, momenta, MOMENTUM)
        torch._foreach_mul_(kernels, 1 - rate * group["weight_decay"])
        for kernel, update in zip(kernels, orthogonalised([g.flatten(1) for g in gradients]), strict=True):
            kernel.sub_(update.view(kernel.shape), alpha=rate * UPDATE_RMS * update.shape[1] ** 0.5)
