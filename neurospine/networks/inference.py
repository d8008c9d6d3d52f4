"""One forward pass on one device, in the fastest form that the device has."""

import functools
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from neurospine.networks import unet
from neurospine.networks.bundle import Bundle
from neurospine.networks.model import Model

Network = TypeVar("Network", bound=torch.nn.Module)


def cuda_present() -> bool:
    return torch.cuda.is_available()


def precision(device: str) -> torch.dtype:
    """Half precision, except on processors that would only emulate it, which is slower than float32."""
    if device == "cuda":
        return torch.float16
    # Older releases of torch cannot tell.
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return (
        torch.bfloat16 if capabilities.get("avx512_bf16") or capabilities.get("amx_bf16") else torch.float32
    )


def describe(device: str) -> str:
    name = f"cuda ({torch.cuda.get_device_name()})" if device == "cuda" else device
    return f"{name}, {str(precision(device)).removeprefix('torch.')}"


@functools.lru_cache(maxsize=16)
def prepared(model: Model, device: str, dtype: torch.dtype) -> Callable[[torch.Tensor], torch.Tensor]:
    if isinstance(model, Bundle):
        from neurospine.networks import segresnet  # It imports MONAI, which is slow.

        return _placed(segresnet.load(model), device, dtype)
    network = _placed(unet.fold_batch_norm(unet.load(model)), device, dtype)
    return network.forward_in_slabs if device == "cpu" else network


def _placed(network: Network, device: str, dtype: torch.dtype) -> Network:
    return network.to(device, dtype, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]


@torch.inference_mode()
def forward(model: Model, channels: NDArray[np.float32], device: str) -> NDArray[np.float32]:
    """Logits for a (channel, k, j, i) array.

    Arrays cross by DLPack as writable C-ordered ones. On macOS, Slicer pairs NumPy 2 with a torch whose
    own NumPy bridge then fails, and DLPack aborts the process on a flipped view.
    """
    # Only our own networks have been shown to keep their accuracy in bfloat16.
    dtype = torch.float32 if isinstance(model, Bundle) and device == "cpu" else precision(device)
    batch = torch.from_dlpack(np.require(channels[None], np.float32, ["C", "W"]))
    logits = prepared(model, device, dtype)(batch.to(device, dtype, memory_format=torch.channels_last_3d))
    return np.array(np.from_dlpack(logits[0].contiguous().float().cpu()))
