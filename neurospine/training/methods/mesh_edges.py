"""Also ask the network for the vessel's wall, taken from the lumen's marching-cubes surface."""

import torch
from torch import Tensor, nn

from neurospine.networks.unet import UNet
from neurospine.training.losses import region_loss, surface_voxels
from neurospine.training.methods.plain import Method
from neurospine.training.recipes.base import Recipe, Sample

EDGE_WEIGHT = 0.5


class MeshEdges(Method):
    def __init__(self, network: UNet, recipe: type[Recipe]) -> None:
        super().__init__(network, recipe)
        self.head = nn.Conv3d(network.filters[0], 1, 3, padding=1)

    def forward(self, batch: Sample, unlabelled: Tensor | None = None) -> Tensor:
        features, wall = self.network.decode(batch.image)[0], surface_voxels(batch.target[:, :1])
        regions = self.recipe.loss(self.network.output_block(features).float(), batch.target, batch.weight)
        return regions + EDGE_WEIGHT * region_loss(self.head(features).float(), wall, torch.ones_like(wall))
