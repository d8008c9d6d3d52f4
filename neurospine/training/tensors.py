"""Between NumPy and torch, by DLPack: torch 2.2's own bridge fails beside NumPy 2, as in Slicer on macOS."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor


def as_tensor(values: ArrayLike, device: torch.device | str = "cpu") -> Tensor:
    """Single-precision values on the device, without waiting for the work queued there."""
    return torch.from_dlpack(np.array(values, np.float32, order="C")).to(device, non_blocking=True)


def as_array(values: Tensor) -> np.ndarray:
    """It may be read-only."""
    return np.from_dlpack(values.cpu())
