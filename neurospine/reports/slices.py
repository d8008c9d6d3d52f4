"""Cut pictures out of a scan, the way that radiologists read them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike, NDArray

from neurospine.images import Grid, Mask, resample
from neurospine.reports.picture import Label, Line, Outline, Picture, Pixel

Orientation = Literal["axial", "coronal", "sagittal"]
Window = tuple[float, float]

_RIGHT_AND_DOWN_RAS = {
    "axial": ((-1, 0, 0), (0, -1, 0)),
    "coronal": ((-1, 0, 0), (0, 0, -1)),
    "sagittal": ((0, -1, 0), (0, 0, -1)),
}
_LONG_SIDE_PIXELS = 320
_OBLIQUE_SINE = np.sin(np.radians(25))


def display_window(values: NDArray[np.float32]) -> Window:
    """From black to white for a scan without a fixed scale, ignoring its extremes."""
    low, high = np.percentile(values, (0.5, 99.8)).tolist()
    return low, high


def to_grey(values: NDArray[np.float32], window: Window) -> NDArray[np.uint8]:
    low, high = window
    return np.interp(values, (low, max(high, np.nextafter(low, np.inf))), (0, 255)).astype(np.uint8)


@dataclass(frozen=True)
class SliceView:
    """A rectangle in the patient, as a grid of one slice."""

    grid: Grid

    @classmethod
    def spanning(
        cls, centre_ras: ArrayLike, right: ArrayLike, down: ArrayLike, size_mm: Sequence[float]
    ) -> Self:
        """`right` and `down` are perpendicular RAS unit vectors; `size_mm` is the width and height."""
        pixel_mm = max(size_mm) / _LONG_SIDE_PIXELS
        size = np.array([*np.ceil(np.divide(size_mm, pixel_mm) - 1e-6), 1], int)
        axes = (
            np.column_stack([right, down, np.cross(np.asarray(right, float), np.asarray(down, float))])
            * pixel_mm
        )
        origin = np.asarray(centre_ras) - axes @ (size - 1) / 2
        return cls(Grid.from_ijk_to_ras(tuple(size[::-1]), np.column_stack([axes, origin])))

    @classmethod
    def through(
        cls, point_ras: ArrayLike, orientation: Orientation, grid: Grid, frame_ras: ArrayLike
    ) -> Self:
        """The slice of `grid` through a point, along the grid's own axes, in a square around `frame_ras`."""
        axes = grid.ijk_to_ras[:3, :3] / grid.spacing
        axial = 2 - grid.axial_axis
        across = max({0, 1, 2} - {axial}, key=lambda axis: abs(axes[0, axis]))
        as_ras = axes[:, [across, 3 - axial - across, axial]]
        right, down = (
            np.array(_RIGHT_AND_DOWN_RAS[orientation]) @ (as_ras * np.copysign(1, as_ras.diagonal())).T
        )
        in_plane = (np.asarray(frame_ras) - np.asarray(point_ras)) @ np.column_stack([right, down])
        middle, side_mm = (in_plane.min(0) + in_plane.max(0)) / 2, float(np.ptp(in_plane, axis=0).max())
        return cls.spanning(point_ras + middle[0] * right + middle[1] * down, right, down, (side_mm, side_mm))

    def pixel(self, point_ras: ArrayLike) -> Pixel:
        _, row, column = self.grid.to_index(point_ras).tolist()
        return column, row

    def line(self, ends_ras: Sequence[ArrayLike], text: str = "") -> Line:
        return Line(self.pixel(ends_ras[0]), self.pixel(ends_ras[1]), text)

    def picture(
        self,
        image: sitk.Image,
        caption: str,
        *,
        window: Window | None = None,
        outlines: Iterable[tuple[Mask, str]] = (),
        lines: Sequence[Line] = (),
        labels: Sequence[Label] = (),
    ) -> Picture:
        """The image in this view, with each mask outlined in its colour."""
        values = resample(image, self.grid, outside=np.nan)[0]
        seen = np.isfinite(values)
        window = window or (display_window(values[seen]) if seen.any() else (0, 1))
        return Picture(
            to_grey(np.where(seen, values, window[0]), window),
            self.grid.spacing[0],
            caption,
            self._sides(),
            [Outline(self._inside(mask), colour) for mask, colour in outlines if mask],
            lines,
            labels,
        )

    def _inside(self, mask: Mask) -> NDArray[np.bool_]:
        return mask.onto(self.grid).within(self.grid.box)[0]

    def _sides(self) -> list[str]:
        right, down = self.grid.ijk_to_ras[:3, :2].T / self.grid.spacing[0]
        return [_letters(direction) for direction in (-right, right, -down, down)]


def _letters(direction_ras: NDArray[np.float64]) -> str:
    """As a workstation marks an oblique image: "AL" is mostly anterior, and partly left."""
    axes = [axis for axis in np.argsort(-np.abs(direction_ras)) if abs(direction_ras[axis]) > _OBLIQUE_SINE]
    return "".join(("LR", "PA", "IS")[axis][int(direction_ras[axis] > 0)] for axis in axes[:2])
