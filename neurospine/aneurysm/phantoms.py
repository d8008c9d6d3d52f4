"""A generated angiogram with two aneurysms, for the demo, sample data and tests."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from neurospine.aneurysm.structures import VESSEL, sac_name
from neurospine.images import Grid, Mask, Point

# Each artery is a course of (R, A, S, radius) in millimetres.
_ARTERIES = (
    [(-7, 9, -24, 2.1), (-9, 3, -16, 2.1), (-3, 0, -9, 2.0), (0, 0, -3, 1.8), (0, 0, 2, 1.7)],
    [(0, 0, 2, 1.5), (5, 0, 3, 1.3), (11, 2, 3, 1.25), (16, 1, 7, 1.2), (24, -3, 9, 1.1)],
    [(0, 0, 2, 1.4), (-5, 0, 3, 1.1), (-10, 2, 4, 1.0), (-14, 7, 10, 0.95), (-15, 9, 24, 0.9)],
    [(11, 2, 3, 0.9), (14, 5, 0, 0.8), (18, 6, -4, 0.75), (24, 9, -5, 0.7)],
)
# Each sac is a chain of balls, from the artery to the dome.
_SACS = (
    [(0, 0, 3.4, 1.6), (0.3, 0, 5.2, 2.0), (0.8, 0.3, 7.4, 3.2), (1.5, 0.5, 8.6, 2.9)],
    [(-5.6, 0, -11.6, 1.4), (-5.2, -1.5, -12.4, 1.6), (-4.8, -2.9, -13.2, 2.1)],
)
_CLICKS: tuple[Point, ...] = (1.0, 0.0, 8.0), (-4.8, -3.0, -13.0)
_BALLS_PER_COURSE = 120
_BACKGROUND, _CONTRAST, _NOISE, _BLUR_MM = 100, 2000, 240, 0.22


@dataclass(frozen=True)
class Phantom:
    """`segment(phantom.image, phantom.seeds)` runs. `masks` has the vessel, and each sac outside it."""

    image: sitk.Image
    seeds: tuple[Point, ...]
    masks: dict[str, Mask]


def phantom(*, aneurysms: int = 2, spacing_mm: float = 0.35, seed: int = 0) -> Phantom:
    """An artery that forks, with a sac at the fork and one on its side.

    It is a drawing, and says nothing about accuracy on patients.
    """
    grid = Grid.around((0, 0, 0), spacing_mm, 22)
    vessel = np.max([_filling(grid, course) for course in _ARTERIES], 0)
    sacs = [_filling(grid, course) for course in _SACS[:aneurysms]]
    noise = np.random.default_rng(seed).standard_normal(grid.shape, np.float32)
    signal = _BACKGROUND + _CONTRAST * np.max([vessel, *sacs], 0) + _NOISE * noise
    image = grid.image(ndimage.gaussian_filter(signal, _BLUR_MM / spacing_mm).astype(np.int16))
    artery = Mask.from_array(vessel > 0.5, grid)
    masks = {
        sac_name(number): Mask.from_array(sac > 0.5, grid) - artery for number, sac in enumerate(sacs, 1)
    }
    return Phantom(image, _CLICKS[:aneurysms], {**masks, VESSEL.name: artery})


def _filling(grid: Grid, course: ArrayLike) -> NDArray[np.float32]:
    """The share of each voxel inside a tube along a smooth course."""
    from scipy.interpolate import CubicSpline  # It is slow to import, and nothing else needs it.

    knots = np.asarray(course, float)
    spline = CubicSpline(np.linspace(0, 1, len(knots)), knots, bc_type="natural")
    filling, voxel_mm = np.zeros(grid.shape, np.float32), grid.spacing[0]
    for *centre, radius_mm in spline(np.linspace(0, 1, _BALLS_PER_COURSE)):
        box = grid.box_around(centre, radius_mm + voxel_mm)
        k, j, i = (
            (index - middle) ** 2 for index, middle in zip(np.ogrid[box], grid.to_index(centre), strict=True)
        )
        np.maximum(filling[box], radius_mm / voxel_mm - np.sqrt(k + j + i) + 0.5, out=filling[box])
    return filling.clip(0, 1)
