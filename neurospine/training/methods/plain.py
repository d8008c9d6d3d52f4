"""The recipe's own loss on the network's output, which the other methods add to."""

from torch import Tensor, nn

from neurospine.networks.unet import UNet
from neurospine.training.recipes.base import Recipe, Sample


class Method(nn.Module):
    """A network with what trains it. Calling it on a batch gives the loss."""

    def __init__(self, network: UNet, recipe: type[Recipe]) -> None:
        super().__init__()
        self.network, self.recipe = network, recipe
        self.done = 0.0

    def forward(self, batch: Sample, unlabelled: Tensor | None = None) -> Tensor:
        return self.recipe.loss(self.network(batch.image).float(), batch.target, batch.weight)
