"""A set of voxels on a grid, which costs memory only where it is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from neurospine.images.boxes import (
    EMPTY_BOX,
    Box,
    bounding_box,
    box_shape,
    box_start,
    enclosing,
    is_empty,
    overlap,
    paste,
    shifted,
)
from neurospine.images.grid import Floats, Grid, Point, as_point
from neurospine.images.resample import resample

Voxels = NDArray[np.bool_]


@dataclass(frozen=True, eq=False, repr=False)
class Mask:
    """`voxels` fills `box`, the tightest box of `grid` around the mask. An empty mask is false."""

    grid: Grid
    box: Box
    voxels: Voxels

    @classmethod
    def from_array(cls, array: NDArray[np.generic], grid: Grid, box: Box | None = None) -> Self:
        """The non-zero voxels of an array that covers `box` of the grid, or all of it."""
        tight = bounding_box(array)
        if is_empty(tight):
            return cls.empty(grid)
        return cls(grid, shifted(tight, box_start(box or grid.box)), array[tight].astype(bool, order="C"))

    @classmethod
    def from_image(cls, image: sitk.Image) -> Self:
        return cls.from_array(sitk.GetArrayViewFromImage(image), Grid.of(image))

    @classmethod
    def from_probability(cls, probability: NDArray[np.float32], source: Grid, grid: Grid) -> Self:
        """Where a map on `source`, interpolated onto `grid`, is above one half."""
        likely = bounding_box(probability > 0.5)
        box = grid.box_around(source.corners_ras(likely), max(source.spacing))
        if is_empty(likely) or is_empty(box):
            return cls.empty(grid)
        return cls.from_array(resample(source.image(probability), grid.cropped(box)) > 0.5, grid, box)

    @classmethod
    def empty(cls, grid: Grid) -> Self:
        return cls(grid, EMPTY_BOX, np.zeros((0, 0, 0), bool))

    @classmethod
    def union(cls, masks: list[Self], grid: Grid) -> Self:
        box = enclosing(mask.box for mask in masks)
        voxels = np.zeros(box_shape(box), bool)
        for mask in filter(None, masks):
            voxels[shifted(mask.box, -box_start(box))] |= mask.voxels
        return cls(grid, box, voxels)

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.voxels))

    @property
    def volume_mm3(self) -> float:
        return self.count * self.grid.voxel_volume_mm3

    @property
    def volume_ml(self) -> float:
        return self.volume_mm3 / 1000

    @property
    def centre_ras(self) -> Point:
        """The centre of mass."""
        profiles = [self.voxels.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1))]
        centre = [np.average(np.arange(len(profile)), weights=profile) for profile in profiles]
        return as_point(self.grid.to_ras(box_start(self.box) + centre))

    @property
    def points_ras(self) -> Floats:
        """The centre of each voxel, a row each, in the array's order."""
        to_ras = self.grid.cropped(self.box).ijk_to_ras
        indices = np.unravel_index(np.flatnonzero(self.voxels), self.voxels.shape)
        return (to_ras[:3, :3] @ np.array(indices[::-1], float) + to_ras[:3, 3:]).T

    def within(self, box: Box) -> Voxels:
        """The mask as an array over any box of its grid; `grid.box` gives all of it."""
        array = np.zeros(box_shape(box), bool)
        paste(self.voxels, self.box, array, box)
        return array

    def image(self) -> sitk.Image:
        """The mask as 0 and 1 on its whole grid."""
        return self.grid.image(self.within(self.grid.box))

    def contains(self, point_ras: ArrayLike) -> bool:
        index = np.floor(self.grid.to_index(point_ras) + 0.5).astype(int) - box_start(self.box)
        return bool(((index >= 0) & (index < self.voxels.shape)).all() and self.voxels[tuple(index)])

    def onto(self, grid: Grid) -> Self:
        """The same region of the patient on another grid, by nearest neighbour."""
        if grid == self.grid:
            return self
        box = grid.box_around(self.grid.corners_ras(self.box))
        if not self or is_empty(box):
            return self.empty(grid)
        cropped = self.grid.cropped(self.box).image(self.voxels)
        return self.from_array(resample(cropped, grid.cropped(box), "nearest") > 0, grid, box)

    def parts(self) -> list[Self]:
        """The pieces that do not touch, even at a corner, largest first."""
        if not self:
            return []
        numbered, _ = ndimage.label(self.voxels, np.ones((3, 3, 3)))
        pieces = [
            type(self)(self.grid, shifted(box, box_start(self.box)), numbered[box] == number)
            for number, box in enumerate(ndimage.find_objects(numbered), 1)
        ]
        return sorted(pieces, key=lambda piece: -piece.count)

    def filled(self) -> Self:
        """The mask with its enclosed holes filled."""
        around, _ = ndimage.label(~np.pad(self.voxels, 1))  # Much faster than binary_fill_holes.
        return type(self)(self.grid, self.box, around[1:-1, 1:-1, 1:-1] != around[0, 0, 0])

    def __bool__(self) -> bool:
        return not is_empty(self.box)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Mask)
            and self.grid.matches(other.grid)
            and self.box == other.box
            and np.array_equal(self.voxels, other.voxels)
        )

    def __or__(self, other: Self) -> Self:
        return self._combined(other, enclosing([self.box, other.box]), np.logical_or)

    def __and__(self, other: Self) -> Self:
        return self._combined(other, overlap(self.box, other.box), np.logical_and)

    def __sub__(self, other: Self) -> Self:
        return self._combined(other, self.box, np.greater)

    def __repr__(self) -> str:
        return f"<Mask of {self.volume_ml:.2f} mL>"

    def _combined(self, other: Self, box: Box, operation: Callable[[Voxels, Voxels], Voxels]) -> Self:
        if self.grid != other.grid and not self.grid.matches(other.grid):
            raise ValueError("The masks lie on different grids: bring one over with onto()")
        return self.from_array(operation(self.within(box), other.within(box)), self.grid, box)
