"""Supervise the decoder at a half and a quarter of the resolution too."""

from torch import Tensor, nn
from torch.nn import functional

from neurospine.networks.unet import UNet
from neurospine.training.losses import region_loss
from neurospine.training.methods.plain import Method
from neurospine.training.recipes.base import Recipe, Sample


def coarse_loss(logits: Tensor, batch: Sample) -> Tensor:
    """The loss of regions predicted at a lower resolution, against the share of each voxel that they fill."""
    factor, count = batch.target.shape[-1] // logits.shape[-1], logits.shape[1]
    target, weight = (functional.avg_pool3d(part[:, :count], factor) for part in (batch.target, batch.weight))
    return region_loss(logits.float(), target, weight)


class DeepSupervision(Method):
    """Each scale weighs half as much as the one before."""

    def __init__(self, network: UNet, recipe: type[Recipe]) -> None:
        super().__init__(network, recipe)
        self.heads = nn.ModuleList(nn.Conv3d(width, len(recipe.regions), 1) for width in network.filters[1:3])

    def forward(self, batch: Sample, unlabelled: Tensor | None = None) -> Tensor:
        return self.supervise(self.network.decode(batch.image), batch)

    def supervise(self, features: list[Tensor], batch: Sample) -> Tensor:
        full = self.recipe.loss(self.network.output_block(features[0]).float(), batch.target, batch.weight)
        half, quarter = (
            coarse_loss(head(f), batch) for head, f in zip(self.heads, features[1:3], strict=True)
        )
        return (4 * full + 2 * half + quarter) / 7
