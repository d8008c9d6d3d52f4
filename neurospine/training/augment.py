"""Augmentations that all recipes share, on whichever device trains.

Volumes are (channel, z, y, x) tensors in LPS, and points are z, y, x voxel indices.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from neurospine.training.chance import Chance
from neurospine.training.tensors import as_tensor

KNOTS = 9
ANY_ANGLE = 180


def ramp(values: Tensor, low: float, high: float) -> Tensor:
    """0 up to `low`, 1 from `high`, and linear between."""
    return ((values - low) / (high - low)).clamp_(0, 1)


def resize(volume: Tensor, shape: Sequence[int]) -> Tensor:
    return functional.interpolate(volume[None], tuple(shape), mode="trilinear")[0]


def blur(volume: Tensor, sigma: float) -> Tensor:
    """A Gaussian of any width at one cost: a matrix product along each axis."""
    kernels = {}
    for length in set(volume.shape[1:]):
        index = np.arange(length)
        bell = np.exp(-0.5 * np.minimum(((index[:, None] - index) / sigma) ** 2, 100))
        kernels[length] = as_tensor(
            np.where(bell > 1e-6, bell, 0) / bell.sum(1, keepdims=True), volume.device
        )
    _, depth, height, width = volume.shape
    volume = kernels[height] @ (volume @ kernels[width].T)
    return (kernels[depth] @ volume.flatten(2)).view(volume.shape)


def waves(chance: Chance, side: int, cells: float, channels: int = 1, stretch: int = 1) -> Tensor:
    """Smooth noise with about `cells` features a side, drawn out `stretch` times from head to foot."""
    count = int(np.clip(cells, 2, side))
    return resize(chance.noise(channels, max(2, count // stretch), count, count), (side,) * 3)


def grain(chance: Chance, side: int, sigma: float) -> Tensor:
    """Correlated noise of unit variance."""
    margin = int(2 * sigma) + 1  # a blur averages fewer voxels at the edge, which would be noisier
    inner = slice(margin, -margin)
    noise = blur(chance.noise(1, *[side + 2 * margin] * 3), sigma)[:, inner, inner, inner]
    return noise / noise.square().mean().sqrt()


def thick_slices(volume: Tensor, axis: int, thickness: float) -> Tensor:
    """As if scanned in slices of `thickness` voxels along an axis, and interpolated back."""
    shape = list(volume.shape[1:])
    shape[axis] = max(2, round(shape[axis] / max(1, thickness)))
    return resize(functional.adaptive_avg_pool3d(volume, shape), volume.shape[1:])  # type: ignore[arg-type]


def coordinates(side: int, origin: np.ndarray | Sequence[float], device: torch.device) -> list[Tensor]:
    """Each voxel's z, y and x from a point, shaped to broadcast against a volume."""
    axes = as_tensor(np.arange(side) - np.asarray(origin)[:, None], device)
    return [axes[0].view(1, -1, 1, 1), axes[1].view(1, 1, -1, 1), axes[2].view(1, 1, 1, -1)]


def some_points(mask: np.ndarray, count: int = 2000) -> np.ndarray:
    """At most `count` voxels spread through a mask."""
    found = np.flatnonzero(mask)
    chosen = np.random.default_rng(0).choice(found, min(count, len(found)), replace=False)
    return np.stack(np.unravel_index(chosen, mask.shape), axis=1).astype(float)


def pose(
    chance: Chance, step: float, degrees: float, flips: Sequence[int] = (), stretch: float = 0.1
) -> np.ndarray:
    """A random matrix from patch voxels to source voxels, of which it takes about `step` at a time."""
    if degrees >= ANY_ANGLE:
        turn = Rotation.from_quat(chance.numbers.normal(size=4))
    else:
        turn = Rotation.from_rotvec(chance.offset(degrees), degrees=True)
    signs = [-1 if axis in flips and chance.happens(0.5) else 1 for axis in range(3)]
    return turn.as_matrix() * signs * step * np.exp(chance.offset(stretch))


def _at(field: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.stack([ndimage.map_coordinates(part, points.T, order=1, mode="nearest") for part in field], 1)


@dataclass(frozen=True)
class View:
    """A cube of `side` voxels laid over a source volume: a matrix, and a warp given at a few knots."""

    side: int
    centre: np.ndarray
    matrix: np.ndarray
    warp: np.ndarray | float = 0.0

    def warped(self, chance: Chance, strain: float) -> "View":
        """Bent at random, by a fraction of up to `strain` of the distance between knots."""
        spread = chance.uniform(0, strain) * self.side / (KNOTS - 1)
        return replace(self, warp=chance.numbers.normal(0, spread, (KNOTS**3, 3)) @ self.matrix.T)

    def moved(self, shift: np.ndarray) -> "View":
        return replace(self, centre=self.centre + shift)

    def displaced(self, field: np.ndarray, shape: Sequence[int]) -> "View":
        """Seen through a coarse (3, z, y, x) displacement field that spans a source of this shape."""
        scale = (np.array(field.shape[1:]) - 1) / (np.array(shape) - 1)
        return replace(self, warp=self.warp + _at(field, self._knots() * scale))

    def to_patch(self, points: np.ndarray) -> np.ndarray:
        """Where source points appear in the cube."""
        inverse = np.linalg.inv(self.matrix).T
        straight = (np.atleast_2d(points) - self.centre) @ inverse + (self.side - 1) / 2
        warp = np.broadcast_to(self.warp, (KNOTS**3, 3)).T.reshape(3, KNOTS, KNOTS, KNOTS)
        return straight - _at(warp, straight * (KNOTS - 1) / (self.side - 1)) @ inverse

    def read(self, volume: Tensor, mode: str = "bilinear") -> Tensor:
        """The cube's voxels in single precision, and zero beyond the volume."""
        knots, shape = self._knots(), np.array(volume.shape[1:])
        low = np.floor(knots.min(0)).clip(0, shape - 2).astype(int)
        high = (np.ceil(knots.max(0)) + 1).clip(low + 2, shape).astype(int)
        part = volume[(slice(None), *map(slice, low, high))].float()
        unit = (2 * (knots - low) / (high - low - 1) - 1)[:, ::-1].T.reshape(1, 3, KNOTS, KNOTS, KNOTS)
        grid = functional.interpolate(
            as_tensor(unit, volume.device), (self.side,) * 3, mode="trilinear", align_corners=True
        )
        return functional.grid_sample(part[None], grid.permute(0, 2, 3, 4, 1), mode, align_corners=True)[0]

    def _knots(self) -> np.ndarray:
        lattice = np.indices((KNOTS,) * 3).reshape(3, -1).T / (KNOTS - 1) - 0.5
        return self.centre + lattice * (self.side - 1) @ self.matrix.T + self.warp
