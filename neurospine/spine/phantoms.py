"""A generated lumbar spine with one wedged vertebra, for sample data and tests."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike, NDArray

from neurospine.images import Box, Grid, Mask, Point, resample
from neurospine.images.boxes import box_shape, box_start
from neurospine.images.grid import Floats
from neurospine.images.motion import carried, rigid
from neurospine.spine.levels import SACRUM_NAME

TRABECULAR_HU = 150

_FAT_HU, _MUSCLE_HU, _DISC_HU, _CORTEX_HU, _AIR_HU, _NOISE_HU = -95, 45, 75, 450, -1000, 18
_HEIGHT_MM, _DEPTH_MM, _DISC_MM, _CORTEX_MM = 27.0, 34.0, 9.0, 1.3
_TILTS_DEGREES = {SACRUM_NAME: -32, "L5": -16, "L4": -5, "L3": 3, "L2": 7, "L1": 4, "T12": 4}


@dataclass(frozen=True)
class Phantom:
    """`masks` are the true bones by name, and `heights_mm` their anterior, middle and posterior heights."""

    image: sitk.Image
    masks: dict[str, Mask]
    heights_mm: dict[str, tuple[float, float, float]]


def phantom(*, wedge: float = 0.32, spacing_mm: ArrayLike = 1.0, seed: int = 0) -> Phantom:
    """A CT from T12 to the sacrum, in which L2 has lost the fraction `wedge` of its anterior height.

    `spacing_mm` is in i, j, k order. It is a drawing, and says nothing about accuracy on patients.
    """
    grid = Grid.around([(-72, -100, -84), (72, 52, 232)], spacing_mm=1)
    _, row, column = np.indices(grid.shape, sparse=True)
    right, ahead = 71.5 - column, 51.5 - row
    muscle = (np.hypot((np.abs(right) - 26) / 30, (ahead + 52) / 32) < 1) | (
        np.hypot(np.abs(right) - 42, ahead) < 17
    )
    soft = np.where(
        ahead < -92 + right**2 / 400, _AIR_HU, np.where(muscle | (ahead > 30), _MUSCLE_HU, _FAT_HU)
    )
    hu = np.broadcast_to(soft, grid.shape).astype(np.float32)
    drawn: dict[str, tuple[Box, NDArray[np.float32]]] = {}
    heights, foot = {}, np.array([0.0, -4, 0])
    for name, tilt in _TILTS_DEGREES.items():
        loss_mm = _HEIGHT_MM * wedge * (name == "L2")
        upwards = rigid((tilt, 0, 0), (0, 0, 0))[:3, 2]
        pose = rigid((tilt, 0, 0), foot)
        box = grid.box_around(carried([(-64, -84, -96 if not drawn else -24), (64, 30, 44)], pose), 24)
        side_on = grid.to_ras(np.moveaxis(np.indices((*box_shape(box)[:2], 1)), 0, -1) + box_start(box))
        _, y, z = np.moveaxis(carried(side_on, np.linalg.inv(pose).astype(float)), -1, 0).astype(np.float32)
        size = 1.165 - 0.045 * len(drawn) if drawn else 1  # Vertebrae grow towards the sacrum.
        x, y = np.abs(right[..., box[2]]).astype(np.float32) / size, y / size
        near = (z > -_DISC_MM - 3) & (z < _HEIGHT_MM)
        hu[box][near & (np.hypot(x / 12, (y + 27) / 11) < 1)] = _MUSCLE_HU / 2
        hu[box][near & (z < 4) & (np.hypot(x / 23, y / 17) < 1)] = _DISC_HU
        drawn[name] = box, _vertebra(x, y, z, loss_mm) if drawn else _sacrum(x, y, z)
        if name != SACRUM_NAME:
            heights[name] = _HEIGHT_MM - loss_mm, _HEIGHT_MM - loss_mm / 2, _HEIGHT_MM
        foot = foot + upwards * (heights.get(name, (0, 0, 0))[1] + _DISC_MM + 2 * (name == SACRUM_NAME))
    for box, outside_mm in drawn.values():
        bone = np.interp(outside_mm, (-_CORTEX_MM - 0.5, -_CORTEX_MM + 0.5), (TRABECULAR_HU, _CORTEX_HU))
        hu[box] += (0.5 - outside_mm).clip(0, 1) * (bone - hu[box])
    scanner = _rescaled(grid, np.broadcast_to(np.asarray(spacing_mm, float), 3))
    blurred = sitk.DiscreteGaussian(grid.image(hu), (np.array(scanner.spacing) ** 2 / 12 + 0.15).tolist())
    noise = _NOISE_HU * np.random.default_rng(seed).standard_normal(scanner.shape, np.float32)
    return Phantom(
        scanner.image((resample(blurred, scanner) + noise).round().astype(np.int16)),
        {
            name: Mask.from_probability(0.5 - outside_mm, grid.cropped(box), scanner)
            for name, (box, outside_mm) in reversed(drawn.items())
        },
        dict(reversed(heights.items())),
    )


def _vertebra(x: Floats, y: Floats, z: Floats, loss_mm: float) -> NDArray[np.float32]:
    """The distance outside a vertebra, from its lower endplate's middle: to the side, forwards and up."""
    top = _HEIGHT_MM - loss_mm * (y / _DEPTH_MM + 0.5)
    flare = 1 + 0.1 * (2 * z / top.clip(1) - 1).clip(-1, 1) ** 4
    wall = (((x / 22) ** 2.6 + np.abs(2 * y / _DEPTH_MM) ** 2.6) ** (1 / 2.6) - flare) * _DEPTH_MM / 2
    outside = np.maximum(wall, np.maximum(-z, z - top))
    for start, end, radius_mm, tallness in (
        ((14, -12, 18), (15, -29, 17), 4.5, 1.6),  # pedicle
        ((15, -31, 13), (0, -39, 6), 3.5, 2.8),  # lamina
        ((0, -41, 6), (0, -66, 1), 3.5, 2.8),  # spinous process
        ((16, -28, 17), (41, -33, 18), 3.0, 1.8),  # transverse process
        ((17, -32, 18), (19, -36, 29), 4.5, 1.2),  # superior articular process
        ((11, -36, 6), (10, -39, -8), 4.0, 1.2),  # inferior articular process
    ):
        outside = np.minimum(outside, _rod(x, y, z, start, end, radius_mm, tallness))
    return outside.astype(np.float32)


def _sacrum(x: Floats, y: Floats, z: Floats) -> NDArray[np.float32]:
    """A curved, tapering wedge below its endplate, with its canal and foramina."""
    y = y + (z / 22) ** 2 * 0.4 - z * 0.12
    size = (1 + z / 125).clip(0.05, 1)
    body = (np.hypot(x / 26, y / 17) - size) * 15
    wings = (np.hypot(x / 58, (y + 12) / 19) - size) * 15
    crest = (np.hypot(x / 24, (y + 26 * size) / 16) - size) * 15
    outside = np.minimum(np.maximum(body, z), np.maximum(np.minimum(wings, crest), z + 5))
    canal = (size - np.hypot(x / 13, (y + 26 * size) / 8)) * 8
    foramina = 5 - np.hypot(x - 20 * size - 3, -z % 27 - 13 + (z > -14) * 20)
    return np.maximum(np.maximum(outside, -z - 84), np.maximum(canal, foramina)).astype(np.float32)


def _rod(
    x: Floats, y: Floats, z: Floats, start: Point, end: Point, radius_mm: float, tallness: float
) -> Floats:
    """The distance outside a rod with round ends, drawn out upwards by `tallness`."""
    (x0, y0, z0), (dx, dy, dz) = start, (np.subtract(end, start) / (1, 1, tallness)).tolist()
    x, y, z = x - x0, y - y0, (z - z0) / tallness
    along = ((x * dx + y * dy + z * dz) / (dx**2 + dy**2 + dz**2)).clip(0, 1)
    return np.sqrt((x - along * dx) ** 2 + (y - along * dy) ** 2 + (z - along * dz) ** 2) - radius_mm


def _rescaled(grid: Grid, spacing_mm: Floats) -> Grid:
    size = ((np.array(grid.size) - 1) // spacing_mm + 1).astype(int)
    return Grid(tuple(size.tolist()), tuple(spacing_mm.tolist()), grid.origin)
