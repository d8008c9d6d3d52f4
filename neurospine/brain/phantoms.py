"""A generated brain with a ring-enhancing tumour, for the demo, sample data and tests."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from neurospine.brain.sequences import SEQUENCES
from neurospine.images import Grid, Mask

_TISSUE_SIGNALS = {  # In T1, T1c, T2 and FLAIR.
    "outside": (0, 0, 0, 0),
    "fluid": (130, 140, 950, 130),
    "grey matter": (370, 390, 520, 450),
    "nuclei": (440, 450, 400, 395),
    "white matter": (480, 480, 370, 370),
    "oedema": (380, 385, 720, 720),
    "enhancing": (370, 900, 620, 620),
    "necrosis": (240, 250, 900, 520),
}
_TISSUES = list(_TISSUE_SIGNALS)
_NOISE = 14


@dataclass(frozen=True)
class Phantom:
    """`images` are by sequence, so `segment(**phantom().images)` runs; `masks` are the true regions."""

    images: dict[str, sitk.Image]
    masks: dict[str, Mask]


def phantom(*, tumour: bool = True, seed: int = 0) -> Phantom:
    """A skull-stripped study at 1 mm. It is a drawing, and says nothing about accuracy on patients."""
    random = np.random.default_rng(seed)
    grid = Grid.around([(-76, -92, -68), (76, 92, 68)], spacing_mm=1)
    tissues = _healthy_brain(grid, random)
    if tumour:
        lumps = 0.07 * _smooth_noise(grid, 12, random)
        tissues[(_radius(grid, (30, 14, 14), (25, 32, 24)) + 1.4 * lumps < 1) & (tissues > 1)] = _index(
            "oedema"
        )
        tissues[_radius(grid, (32, 16, 14), (16, 20, 16)) + lumps < 1] = _index("enhancing")
        tissues[_radius(grid, (35, 22, 14), (8, 9, 9)) + 2 * lumps < 1] = _index("necrosis")
    images = {}
    for sequence, signals in zip(
        SEQUENCES, np.array(list(_TISSUE_SIGNALS.values()), np.float32).T, strict=True
    ):
        signal = sitk.GetArrayFromImage(sitk.DiscreteGaussian(grid.image(signals[tissues]), 0.6))
        noisy = signal + _NOISE * random.standard_normal(grid.shape, np.float32)
        images[sequence] = grid.image(np.where(tissues, noisy.clip(1), 0).astype(np.int16))
    masks = {
        "WT": tissues >= _index("oedema"),
        "TC": tissues >= _index("enhancing"),
        "ET": tissues == _index("enhancing"),
    }
    return Phantom(images, {name: Mask.from_array(voxels, grid) for name, voxels in masks.items()})


def _healthy_brain(grid: Grid, random: np.random.Generator) -> NDArray[np.uint8]:
    radius = _radius(grid, (0, 0, 0), (68, 84, 60))
    from_midline_mm = np.abs(np.arange(grid.shape[2]) - (grid.shape[2] - 1) / 2)
    # Sulci lie where smooth noise crosses zero, and close with depth.
    from_sulcus = np.abs(_smooth_noise(grid, 9, random)) + (0.86 - radius).clip(0) * 4
    from_sulcus = np.minimum(from_sulcus, from_midline_mm / 10 + (0.5 - radius).clip(0) * 4)
    tissues = np.full(grid.shape, _index("white matter"), np.uint8)
    tissues[(from_sulcus < 0.42) | (radius > 0.94)] = _index("grey matter")
    for side in -1, 1:
        tissues[_radius(grid, (side * 19, -6, -10), (10, 19, 10)) < 1] = _index("nuclei")
        tissues[_radius(grid, (side * 7, -4, 6), (5, 28, 8)) < 1] = _index("fluid")
    tissues[from_sulcus < 0.08] = _index("fluid")
    tissues[radius > 1] = _index("outside")
    return tissues


def _index(tissue: str) -> int:
    return _TISSUES.index(tissue)


def _radius(
    grid: Grid, centre_ras: ArrayLike, semi_axes_mm: tuple[float, float, float]
) -> NDArray[np.float32]:
    """Below 1 inside an ellipsoid."""
    axes = zip(
        np.indices(grid.shape, sparse=True), grid.to_index(centre_ras), semi_axes_mm[::-1], strict=True
    )
    k, j, i = (((index - centre) / semi_axis).astype(np.float32) ** 2 for index, centre, semi_axis in axes)
    return np.sqrt(k + j + i)


def _smooth_noise(grid: Grid, scale_mm: float, random: np.random.Generator) -> NDArray[np.float32]:
    """Noise of unit variance, interpolated along one axis at a time."""
    noise = random.standard_normal([int(side / scale_mm) + 2 for side in grid.shape], np.float32)
    for side in grid.shape:
        weights = ndimage.zoom(np.eye(len(noise), dtype=np.float32), (1, side / len(noise)), order=3)
        noise = np.tensordot(noise, weights, (0, 0))
    return noise / noise.std()
