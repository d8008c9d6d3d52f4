"""The 3D U-Net that a model describes.

It is MONAI's DynUNet with batch normalisation, layer for layer and name for name, so either loads our weight
files. It stands here because importing MONAI takes longer than segmenting a study.
"""

from collections import OrderedDict
from collections.abc import Callable
from itertools import pairwise

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import leaky_relu_
from torch.nn.utils.fusion import fuse_conv_bn_eval

from neurospine.errors import InputError
from neurospine.networks.model import WEIGHTS_FILE, Model

_LEAK = 0.01
_SLAB_VOXELS, _MIN_SLAB_SLICES = 250_000, 16
_BLOCK_REACH_SLICES = 2


class UNet(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.in_channels, self.filters = len(model.inputs), model.filters
        self.input_block = _Block(self.in_channels, self.filters[0], stride=1)
        *downsamples, bottleneck = (_Block(fine, coarse, stride=2) for fine, coarse in pairwise(self.filters))
        self.downsamples, self.bottleneck = nn.ModuleList(downsamples), bottleneck
        self.upsamples = nn.ModuleList(_Upsample(*widths) for widths in pairwise(reversed(self.filters)))
        self.output_block = _named(_named(nn.Conv3d(self.filters[0], len(model.outputs), 1)))

    def forward(self, images: Tensor) -> Tensor:
        return self.output_block(self.decode(images)[0])

    def decode(self, images: Tensor) -> list[Tensor]:
        """The decoder's features at each scale, finest first."""
        finest = self.input_block(images)
        coarser = self._decode_coarser(finest)
        return [self.upsamples[-1](coarser[0], finest), *coarser]

    def forward_in_slabs(self, images: Tensor) -> Tensor:
        """The same logits. A CPU is faster when it can reuse a slab's memory than when it maps a volume's."""
        finest = _in_slabs(lambda start, stop: self.input_block(images[:, :, start:stop]), images)
        half = self._decode_coarser(finest)[0]
        return _in_slabs(
            lambda start, stop: self.output_block(
                self.upsamples[-1](half[:, :, start // 2 : stop // 2], finest[:, :, start:stop])
            ),
            images,
        )

    def _decode_coarser(self, finest: Tensor) -> list[Tensor]:
        skips = [finest]
        for block in self.downsamples:
            skips.append(block(skips[-1]))
        features = [self.bottleneck(skips[-1])]
        for block, skip in zip(self.upsamples, skips[:0:-1], strict=False):
            features.append(block(features[-1], skip))
        return features[:0:-1]


def build(model: Model) -> UNet:
    """The model's network, untrained."""
    network = UNet(model)
    for name, parameter in network.named_parameters():
        if name.endswith("conv.weight"):
            nn.init.kaiming_normal_(parameter, _LEAK)
        elif name.endswith("conv.bias"):
            nn.init.zeros_(parameter)
    return network


def load(model: Model) -> UNet:
    """The model's network with its weights, in float32 on the CPU."""
    network = UNet(model)
    try:
        network.load_state_dict(load_file(model.folder / WEIGHTS_FILE))
    except RuntimeError as error:
        raise InputError(
            f"The weights in {model.folder} are for another network. Copy the model again."
        ) from error
    return network.eval()


def fold_batch_norm(network: UNet) -> UNet:
    """Merge each batch norm into the convolution before it, in place. For inference only."""
    for block in [module for module in network.modules() if isinstance(module, _Block)]:
        for layer, norm in (block.conv1, block.norm1), (block.conv2, block.norm2):
            layer.conv = fuse_conv_bn_eval(layer.conv, norm)  # type: ignore[type-var, arg-type]
        block.norm1 = block.norm2 = nn.Identity()
    return network


class _Convolution(nn.Conv3d):
    def forward(self, features: Tensor) -> Tensor:
        """torch judges a float32 input's size by two of its three sides, and gives most of ours to a kernel
        that is up to seven times slower than oneDNN's."""
        on_cpu_in_float32 = features.is_cpu and features.dtype == torch.float32
        if on_cpu_in_float32 and torch.is_inference_mode_enabled() and torch.backends.mkldnn.is_available():
            return torch.mkldnn_convolution(
                features, self.weight, self.bias, (1, 1, 1), self.stride, self.dilation, self.groups
            )
        return super().forward(features)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1 = _named(_Convolution(inputs, outputs, 3, stride, padding=1, bias=False))
        self.conv2 = _named(_Convolution(outputs, outputs, 3, padding=1, bias=False))
        self.norm1: nn.Module = nn.BatchNorm3d(outputs)
        self.norm2: nn.Module = nn.BatchNorm3d(outputs)

    def forward(self, features: Tensor) -> Tensor:
        features = leaky_relu_(self.norm1(self.conv1(features)), _LEAK)
        return leaky_relu_(self.norm2(self.conv2(features)), _LEAK)


class _Upsample(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.transp_conv = _named(nn.ConvTranspose3d(inputs, outputs, 2, stride=2, bias=False))
        self.conv_block = _Block(2 * outputs, outputs, stride=1)

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        depth, height, width = skip.shape[2:]  # An odd side was rounded up on the way down.
        return self.conv_block(torch.cat([self.transp_conv(coarse)[..., :depth, :height, :width], skip], 1))


def _named(layer: nn.Module) -> nn.Module:
    return nn.Sequential(OrderedDict(conv=layer))


def _in_slabs(block: Callable[[int, int], Tensor], images: Tensor) -> Tensor:
    """One block's output for all slices of `images`, from its output for ranges of them."""
    depth, slice_voxels = images.shape[2], images.shape[3:].numel()
    step = max(_SLAB_VOXELS // slice_voxels // 2 * 2, _MIN_SLAB_SLICES)
    if depth < 2 * step:
        return block(0, depth)
    slabs = []
    for start in range(0, depth, step):
        seen = max(start - _BLOCK_REACH_SLICES, 0)
        slab = block(seen, min(start + step + _BLOCK_REACH_SLICES, depth))
        slabs.append(slab[:, :, start - seen : start - seen + step])
    return torch.cat(slabs, 2)
