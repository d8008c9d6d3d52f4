"""The recipe's own loss on the network's output, which the other methods add to."""

from monai.networks.nets import DynUNet
from torch import Tensor, nn

from neurospine.training.recipes.base import Recipe, Sample


class Method(nn.Module):
    """A network with what trains it. Calling it on a batch gives the loss."""

    def __init__(self, network: DynUNet, recipe: type[Recipe]) -> None:
        super().__init__()
        self.network, self.recipe = network, recipe
        self.done = 0.0

    def forward(self, batch: Sample, unlabelled: Tensor | None = None) -> Tensor:
        return self.recipe.loss(self.network(batch.image).float(), batch.target, batch.weight)

    def decode(self, images: Tensor) -> list[Tensor]:
        """The decoder's features at each scale, finest first."""
        skips = [self.network.input_block(images)]
        for block in self.network.downsamples:
            skips.append(block(skips[-1]))
        features = [self.network.bottleneck(skips[-1])]
        for block, skip in zip(self.network.upsamples, reversed(skips), strict=True):
            features.append(block(features[-1], skip))
        return features[:0:-1]
