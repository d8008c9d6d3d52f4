"""Rigid motions, as 4 x 4 matrices on RAS points."""

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from neurospine.images.grid import Floats, Grid


def rigid(rotation_degrees: ArrayLike, shift_mm: ArrayLike, centre_ras: ArrayLike = (0, 0, 0)) -> Floats:
    """A turn about `centre_ras`, given as its axis times its angle, and then a shift."""
    turn = np.radians(np.asarray(rotation_degrees, float))
    angle, cross = np.linalg.norm(turn) / np.pi, np.cross(np.eye(3), turn)
    motion = np.eye(4)
    motion[:3, :3] += np.sinc(angle) * cross + np.sinc(angle / 2) ** 2 / 2 * cross @ cross
    motion[:3, 3] = np.add(centre_ras, shift_mm) - motion[:3, :3] @ np.asarray(centre_ras)
    return motion


def carried(points_ras: ArrayLike, motion: Floats) -> Floats:
    return np.asarray(points_ras) @ motion[:3, :3].T + motion[:3, 3]


def rotation_degrees(motion: Floats) -> float:
    return float(np.degrees(np.arccos(np.clip((np.trace(motion[:3, :3]) - 1) / 2, -1, 1))))


def mean_travel_mm(points_ras: Floats, motion: Floats) -> float:
    return float(np.linalg.norm(carried(points_ras, motion) - points_ras, axis=1).mean())


def moved_grid(grid: Grid, motion: ArrayLike) -> Grid:
    return Grid.from_ijk_to_ras(grid.shape, np.asarray(motion, float) @ grid.ijk_to_ras)


def moved(image: sitk.Image, motion: ArrayLike) -> sitk.Image:
    """The same voxels in another place: only the header changes, so nothing is blurred."""
    if np.array_equal(motion, np.eye(4)):
        return image
    return moved_grid(Grid.of(image), motion).image(sitk.GetArrayViewFromImage(image))
