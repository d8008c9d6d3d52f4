"""Rigid registration by Mattes mutual information, in SimpleITK, from coarse to fine."""

import functools
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from neurospine.images.grid import LPS_TO_RAS, Floats, Grid
from neurospine.images.motion import moved_grid, rigid
from neurospine.images.similarity import Values, depths, spread_of, tissue_points, values_at_points

_FLIP = np.diag([*LPS_TO_RAS, 1])
_OBLIQUE_DEGREES = 17, 11, 23
_HISTOGRAM_BINS = 32
_MAX_ITERATIONS = 60


@dataclass(frozen=True)
class Level:
    """`reach` is how far its points lie from the tissue's centre, in standard deviations."""

    voxel_mm: float
    point_count: int
    reach: float
    first_step_mm: float
    last_step_mm: float


COARSE = Level(6, 4000, 2.6, 4, 0.4)
FINE = Level(2, 12000, 2.6, 0.8, 0.06)
INTERIOR = Level(2, 8000, 1.7, 2, 0.06)
"""Without the outline, which misleads where a mask has cut only one image, or both alike."""


class Pyramid:
    """An image at the levels' resolutions, scaled to 0..1 without its outliers."""

    def __init__(self, image: sitk.Image) -> None:
        fine = _shrunk(image, FINE.voxel_mm)
        voxels = sitk.GetArrayViewFromImage(fine)
        low, high = np.quantile(voxels.ravel()[::23], (0.005, 0.998)).astype(np.float32)
        fine = Grid.of(fine).image((voxels.clip(low, high) - low) / ((high - low) or 1))
        self._images = {FINE.voxel_mm: fine, COARSE.voxel_mm: _shrunk(fine, COARSE.voxel_mm)}

    def at(self, level: Level) -> sitk.Image:
        return self._images[level.voxel_mm]


class Target:
    """A reference, reduced to the points at which each level compares it."""

    def __init__(self, reference: sitk.Image) -> None:
        self._pyramid = Pyramid(reference)
        tissue = tissue_points(reference)
        self._centre_ras, self._spread = tissue.mean(0), spread_of(tissue)
        self._samples = functools.cache(self._sampled)

    def register(self, moving: Pyramid, start: Floats, level: Level) -> Floats:
        """The motion that carries the moving image onto this one."""
        lattice, values = self._samples(level)
        # The optimiser adds radians to lengths, so the unit of length is how far a radian carries tissue.
        unit_mm = np.sqrt(np.trace(self._spread) * 2 / 3)
        to_mm = np.diag([unit_mm] * 3 + [1])
        lattice = moved_grid(lattice, np.linalg.inv(to_mm))
        from_centre = rigid((0, 0, 0), self._centre_ras) @ to_mm
        begun = _FLIP @ np.linalg.inv(start) @ from_centre @ _FLIP
        transform = sitk.Euler3DTransform()
        method = sitk.ImageRegistrationMethod()
        method.SetMovingInitialTransform(sitk.AffineTransform(begun[:3, :3].ravel(), begun[:3, 3]))
        method.SetInitialTransform(transform, inPlace=True)
        method.SetMetricAsMattesMutualInformation(_HISTOGRAM_BINS)
        method.SetMetricFixedMask(lattice.image(np.isfinite(values)))
        method.SetMetricUseFixedImageGradientFilter(False)
        method.SetMetricUseMovingImageGradientFilter(False)
        method.SetInterpolator(sitk.sitkLinear)
        method.SetOptimizerAsRegularStepGradientDescent(
            level.first_step_mm / unit_mm,
            level.last_step_mm / unit_mm,
            _MAX_ITERATIONS,
            gradientMagnitudeTolerance=1e-10,
        )
        method.SetNumberOfWorkUnits(1)  # Sums taken in one order make a run repeatable.
        try:
            method.Execute(lattice.image(np.nan_to_num(values)), moving.at(level))
        except RuntimeError:  # The images ceased to overlap.
            return start
        found = np.eye(4)
        found[:3, :3] = np.reshape(transform.GetMatrix(), (3, 3))
        found[:3, 3] = transform.GetTranslation()
        return from_centre @ _FLIP @ np.linalg.inv(begun @ found) @ _FLIP

    def _sampled(self, level: Level) -> tuple[Grid, Values]:
        """On an oblique lattice, whose points fall at every fraction of a voxel and so favour no position.

        The tissue's centre is its origin, about which turns and shifts hardly affect each other.
        """
        semi_axes_mm = level.reach * np.sqrt(np.linalg.eigvalsh(self._spread))
        spacing_mm = (4 / 3 * np.pi * semi_axes_mm.prod() / level.point_count) ** (1 / 3)
        lattice = Grid.around((0, 0, 0), spacing_mm, semi_axes_mm.max())
        lattice = moved_grid(lattice, rigid(_OBLIQUE_DEGREES, (0, 0, 0)))
        offsets = lattice.to_ras(np.moveaxis(np.indices(lattice.shape), 0, -1))
        values = values_at_points(self._pyramid.at(level), self._centre_ras + offsets)
        return lattice, np.where(depths(offsets, self._spread) < level.reach, values, np.nan)


def _shrunk(image: sitk.Image, voxel_mm: float) -> sitk.Image:
    sides = zip(image.GetSpacing(), image.GetSize(), strict=True)
    factors = [int(np.clip(voxel_mm / step + 0.3, 1, max(size // 8, 1))) for step, size in sides]
    return sitk.Cast(sitk.BinShrink(image, factors), sitk.sitkFloat32)
