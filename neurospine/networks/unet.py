"""Build the torch network that a model describes."""

import torch
from monai.networks.blocks import UnetBasicBlock
from monai.networks.nets import DynUNet
from safetensors.torch import load_file
from torch.nn.utils.fusion import fuse_conv_bn_eval

from neurospine.errors import InputError
from neurospine.networks.model import WEIGHTS_FILE, Model


def build(model: Model) -> DynUNet:
    """The model's network, untrained."""
    levels = len(model.filters)
    return DynUNet(
        spatial_dims=3,
        in_channels=len(model.inputs),
        out_channels=len(model.outputs),
        kernel_size=[3] * levels,
        strides=[1] + [2] * (levels - 1),
        upsample_kernel_size=[2] * (levels - 1),
        filters=model.filters,
        norm_name="batch",
    )


def stored_state(network: torch.nn.Module) -> dict[str, torch.Tensor]:
    """What a weight file holds: DynUNet's state lists every block a second time, under `skip_layers`."""
    return {key: value for key, value in network.state_dict().items() if not key.startswith("skip_layers")}


def load(model: Model) -> DynUNet:
    """The model's network with its weights, in float32 on the CPU."""
    network, state = build(model), load_file(model.folder / WEIGHTS_FILE)
    expected = {key: value.shape for key, value in stored_state(network).items()}
    if {key: value.shape for key, value in state.items()} != expected:
        raise InputError(f"The weights in {model.folder} are for another network. Copy the model again.")
    network.load_state_dict(state, strict=False)
    return network.eval()


def fold_batch_norm(network: DynUNet) -> DynUNet:
    """Merge each batch norm into the convolution before it, in place. For inference only."""
    for block in [module for module in network.modules() if isinstance(module, UnetBasicBlock)]:
        block.conv1.conv = fuse_conv_bn_eval(block.conv1.get_submodule("conv"), block.norm1)
        block.conv2.conv = fuse_conv_bn_eval(block.conv2.get_submodule("conv"), block.norm2)
        block.norm1 = block.norm2 = torch.nn.Identity()
    return network
