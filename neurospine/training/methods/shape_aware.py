"""Shape- and boundary-aware training, which also learns from scans without labels."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from neurospine.networks.unet import UNet
from neurospine.training.losses import log_probabilities, region_loss
from neurospine.training.methods import shape_losses
from neurospine.training.methods.deep_supervision import DeepSupervision
from neurospine.training.recipes.base import Recipe, Sample

WIDTH = 8
DISTANCE_WEIGHT, BOUNDARY_WEIGHT, CONSISTENCY_WEIGHT, ADVERSARIAL_WEIGHT = 0.3, 0.3, 1.0, 0.1


class Branches(NamedTuple):
    """`coarse` and `final` are logits."""

    coarse: Tensor
    distance: Tensor
    final: Tensor


def _block(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv3d(inputs, outputs, 3, stride, 1), nn.LeakyReLU(0.1))


class ShapeAware(DeepSupervision):
    """One branch gives masks at three scales and a fourth from their fused features, another a signed
    distance map. A fusion module takes the image, that map and those features, and gives the final mask.
    """

    def __init__(self, network: UNet, recipe: type[Recipe]) -> None:
        super().__init__(network, recipe)
        inputs, regions = network.in_channels, len(recipe.regions)
        self.lateral = nn.ModuleList(nn.Conv3d(width, WIDTH, 1) for width in network.filters[:3])
        self.coarse = nn.Conv3d(WIDTH, regions, 1)
        self.distance = nn.Sequential(_block(network.filters[0], WIDTH), nn.Conv3d(WIDTH, regions, 1))
        self.fusion = nn.Sequential(_block(inputs + regions + WIDTH, WIDTH), nn.Conv3d(WIDTH, regions, 1))
        self.judge = nn.Sequential(
            _block(inputs + regions, WIDTH, 2),
            _block(WIDTH, 2 * WIDTH, 2),
            _block(2 * WIDTH, 4 * WIDTH, 2),
            nn.Conv3d(4 * WIDTH, 1, 1),
        )

    def branches(self, images: Tensor, features: list[Tensor]) -> Branches:
        scales = [lateral(scale) for lateral, scale in zip(self.lateral, features, strict=False)]
        fused = scales.pop()
        for finer in reversed(scales):
            fused = finer + functional.interpolate(fused, scale_factor=2.0)
        fused = functional.leaky_relu(fused, 0.1)
        distance, coarse = self.distance(features[0]).float().tanh(), self.coarse(fused).float()
        return Branches(coarse, distance, coarse + self.fusion(torch.cat([images, distance, fused], 1)))

    def forward(self, batch: Sample, unlabelled: Tensor | None = None) -> Tensor:
        count = len(batch.image)
        images = batch.image if unlabelled is None else torch.cat([batch.image, unlabelled])
        features = self.network.decode(images)
        coarse, distance, final = self.branches(images, features)
        coarse_p, final_p = log_probabilities(coarse).exp(), log_probabilities(final).exp()
        shapes, known = shape_losses.shapes_of(batch.target), batch.weight.clamp(max=1)
        masks = self.supervise([scale[:count] for scale in features], batch) + sum(
            region_loss(logits[:count], batch.target, batch.weight) / 2 for logits in (coarse, final)
        )
        loss = (
            masks
            + DISTANCE_WEIGHT * shape_losses.distance_loss(distance[:count], shapes.distance, known)
            + BOUNDARY_WEIGHT * shape_losses.boundary_loss(final_p[:count], batch.target, shapes.ring * known)
        )
        if unlabelled is None:
            return loss
        trust = math.exp(-5 * (1 - self.done) ** 2)  # early answers are not worth agreeing with
        agreement = shape_losses.consistency_loss(coarse_p[count:], distance[count:], final_p[count:])
        judged = shape_losses.adversarial_loss(self.judge, torch.cat([images, distance], 1), count, trust)
        return loss + CONSISTENCY_WEIGHT * trust * agreement + ADVERSARIAL_WEIGHT * judged
