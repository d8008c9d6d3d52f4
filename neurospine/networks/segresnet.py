"""Build the network of MONAI's `brats_mri_segmentation` bundle."""

import pickle

import torch
from monai.networks.nets import SegResNet

from neurospine.errors import InputError
from neurospine.networks.bundle import BUNDLE_WEIGHTS, Bundle

_FIRST_SAFE_TORCH = "2.6"
"""Before it, a crafted file could run code despite `weights_only` (CVE-2025-32434)."""


def build() -> SegResNet:
    return SegResNet(
        in_channels=4,
        out_channels=3,
        init_filters=16,
        blocks_down=(1, 2, 2, 4),
        blocks_up=(1, 1, 1),
        dropout_prob=0.2,
    )


def load(bundle: Bundle) -> SegResNet:
    path = bundle.folder / BUNDLE_WEIGHTS
    if torch.__version__ < _FIRST_SAFE_TORCH:
        raise InputError(f"{path} cannot be read safely before PyTorch {_FIRST_SAFE_TORCH}. Update PyTorch.")
    network = build()
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        network.load_state_dict(stored.get("model", stored))
    except (pickle.UnpicklingError, EOFError, OSError, RuntimeError, AttributeError, TypeError) as error:
        raise InputError(
            f"{path} is damaged, or holds more than the weights of {bundle.name}. Download it again."
        ) from error
    return network.eval()
