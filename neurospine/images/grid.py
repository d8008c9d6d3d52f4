"""Where an array's voxels lie in the patient."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike, NDArray

from neurospine.images.boxes import Box, box_between, box_shape, box_start, box_stop, overlap
from neurospine.points import Point

Floats = NDArray[np.float64]
Ends = tuple[Point, Point]
"""A straight line."""

LPS_TO_RAS = np.array([-1.0, -1.0, 1.0])
"""Multiplies a point in either convention into the other."""

_SAME_PLACE_VOXELS = 1e-2


def as_point(values: ArrayLike) -> Point:
    right, anterior, superior = np.asarray(values, float).tolist()
    return right, anterior, superior


def format_point(point_ras: ArrayLike) -> str:
    """A position as Slicer's data probe shows it, such as "L 12, A 3, S 40 mm"."""
    letters = zip(as_point(point_ras), ("LR", "PA", "IS"), strict=True)
    return ", ".join(f"{pair[value >= 0]} {abs(value):.0f}" for value, pair in letters) + " mm"


@dataclass(frozen=True)
class Grid:
    """The geometry of a 3D image, without its voxels. The fields are SimpleITK's: (i, j, k) and LPS."""

    size: tuple[int, ...]
    spacing: tuple[float, ...] = (1.0, 1.0, 1.0)
    origin: tuple[float, ...] = (0.0, 0.0, 0.0)
    direction: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)

    @classmethod
    def of(cls, image: sitk.Image) -> Self:
        return cls(image.GetSize(), image.GetSpacing(), image.GetOrigin(), image.GetDirection())

    @classmethod
    def from_ijk_to_ras(cls, shape: tuple[int, ...], ijk_to_ras: ArrayLike) -> Self:
        """The grid of an array, given Slicer's or NIfTI's 4 x 4 matrix."""
        to_lps = np.asarray(ijk_to_ras, float)[:3] * LPS_TO_RAS[:, None] + 0.0
        spacing = np.linalg.norm(to_lps[:, :3], axis=0)
        fields = spacing, to_lps[:, 3], (to_lps[:, :3] / spacing).ravel()
        return cls(tuple(map(int, shape[::-1])), *(tuple(field.tolist()) for field in fields))

    @classmethod
    def around(
        cls, points_ras: ArrayLike, spacing_mm: float, margin_mm: float = 0, multiple: int = 1
    ) -> Self:
        """An isotropic grid along the LPS axes, as the networks expect, centred on some points."""
        points = np.reshape(points_ras, (-1, 3)) * LPS_TO_RAS
        low, high = points.min(0) - margin_mm, points.max(0) + margin_mm
        size = np.ceil((high - low) / spacing_mm / multiple - 1e-6).clip(1).astype(int) * multiple
        origin = (low + high - (size - 1) * spacing_mm) / 2
        return cls(tuple(size.tolist()), (float(spacing_mm),) * 3, tuple(origin.tolist()))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.size[::-1]

    @property
    def box(self) -> Box:
        return box_between((0, 0, 0), self.shape)

    @property
    def voxel_mm(self) -> Floats:
        """The spacing, in the array's order."""
        return np.array(self.spacing[::-1])

    @property
    def voxel_volume_mm3(self) -> float:
        return float(abs(np.linalg.det(self.ijk_to_ras)))

    @property
    def axial_axis(self) -> int:
        """The array axis that runs most nearly from foot to head."""
        return int(np.abs(self.direction[6:][::-1]).argmax())

    @cached_property
    def ijk_to_ras(self) -> Floats:
        to_lps = np.column_stack([np.reshape(self.direction, (3, 3)) * self.spacing, self.origin])
        return np.vstack([to_lps * LPS_TO_RAS[:, None], [0, 0, 0, 1]])

    def to_ras(self, indices: ArrayLike) -> Floats:
        """The positions of (k, j, i) indices, which may be fractional."""
        return np.asarray(indices, float)[..., ::-1] @ self.ijk_to_ras[:3, :3].T + self.ijk_to_ras[:3, 3]

    def to_index(self, points_ras: ArrayLike) -> Floats:
        """The fractional (k, j, i) indices of positions."""
        to_ijk = np.linalg.inv(self.ijk_to_ras)
        return (np.asarray(points_ras, float) @ to_ijk[:3, :3].T + to_ijk[:3, 3])[..., ::-1]

    def contains(self, point_ras: ArrayLike) -> bool:
        index = self.to_index(point_ras) + 0.5
        return bool(((index >= 0) & (index < self.shape)).all())

    def corners_ras(self, box: Box | None = None) -> Floats:
        """The eight outer corners of a box of voxels, or of the whole grid."""
        box = box or self.box
        sides = zip(box_start(box) - 0.5, box_stop(box) - 0.5, strict=True)
        return self.to_ras(list(itertools.product(*sides)))

    def box_around(self, points_ras: ArrayLike, margin_mm: float = 0) -> Box:
        """The box of this grid's voxels that covers some points. It is empty if they lie to one side."""
        indices, margin = self.to_index(np.reshape(points_ras, (-1, 3))), margin_mm / self.voxel_mm
        start = np.floor(indices.min(0) - margin + 0.5 + 1e-4)
        stop = np.ceil(indices.max(0) + margin + 0.5 - 1e-4)
        return overlap(box_between(start, stop), self.box)

    def cropped(self, box: Box) -> Self:
        """The grid of a box of these voxels. The box may reach outside."""
        origin = self.to_ras(box_start(box)) * LPS_TO_RAS
        return replace(self, size=box_shape(box)[::-1], origin=tuple(origin.tolist()))

    def through_voxel_of(self, other: "Grid") -> Self:
        """This grid, shifted by under a voxel to share a voxel centre with `other`, however that is stored.

        If their spacing and axes agree, all their voxels then coincide, and resampling does not blur.
        """
        corner_voxels = other.to_ras(list(itertools.product(*((0, side - 1) for side in other.shape))))
        anchor = self.to_index(max(corner_voxels, key=lambda point: point @ (1.0, 1.1, 1.3)))
        return replace(self, origin=tuple((self.to_ras(anchor - anchor.round()) * LPS_TO_RAS).tolist()))

    def box_of(self, other: "Grid") -> Box | None:
        """The box that `other` is of this grid, or None unless their voxels and axes coincide."""
        start = np.round(self.to_index(other.to_ras((0, 0, 0))))
        box = box_between(start, start + other.shape)
        drift = np.abs(self.corners_ras(box) - other.corners_ras()).max()
        return box if drift < _SAME_PLACE_VOXELS * min(self.spacing) else None

    def matches(self, other: "Grid") -> bool:
        """Whether the two are one grid, but for the rounding in file headers."""
        return self.box_of(other) == self.box

    def image(self, voxels: NDArray[np.generic]) -> sitk.Image:
        """A copy of an array as an image on this grid. A fourth axis holds components."""
        if voxels.shape[:3] != self.shape:
            raise ValueError(f"An array of shape {voxels.shape} does not fit a grid of shape {self.shape}")
        image = sitk.GetImageFromArray(
            voxels.view(np.uint8) if voxels.dtype == bool else voxels, isVector=voxels.ndim == 4
        )
        image.SetSpacing(self.spacing)
        image.SetOrigin(self.origin)
        image.SetDirection(self.direction)
        return image
