"""A view that bends with the spine, so that every vertebra is cut through its middle."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from neurospine.images import Grid, Mask
from neurospine.images.boxes import box_start, box_stop
from neurospine.images.grid import Floats
from neurospine.images.similarity import values_at
from neurospine.reports.picture import Label, Line, Outline, Picture, Pixel
from neurospine.reports.slices import Window, to_grey

_ROWS, _MIN_PIXEL_MM, _SMOOTHING_MM = 900, 0.4, 8


class CurvedView:
    """Each row is a level line in the patient, through the spine's centre at that height."""

    def __init__(
        self, centres_ras: Floats, frame_ras: Floats, orientation: Literal["sagittal", "coronal"], grid: Grid
    ) -> None:
        self._across, self._sides = (1, "APSI") if orientation == "sagittal" else (0, "RLSI")
        self._corner, sides_mm = frame_ras.max(0), np.ptp(frame_ras, axis=0)
        self._pixel_mm = max(sides_mm[2] / _ROWS, _MIN_PIXEL_MM)
        across, heights = (
            self._corner[axis] - np.arange(0, sides_mm[axis], self._pixel_mm) for axis in (self._across, 2)
        )
        rising = centres_ras[np.argsort(centres_ras[:, 2])]
        bend = np.interp(heights, rising[:, 2], rising[:, 1 - self._across])
        points = np.empty((len(heights), len(across), 3))
        points[..., self._across], points[..., 2] = across, heights[:, None]
        points[..., 1 - self._across] = ndimage.gaussian_filter1d(bend, _SMOOTHING_MM / self._pixel_mm)[
            :, None
        ]
        indices = grid.to_index(points)
        inner = indices.clip(0, np.subtract(grid.shape, 1))  # An outer voxel reaches half a step further.
        self._indices = np.moveaxis(np.where(abs(indices - inner) <= 0.5, inner, indices), -1, 0)
        self._row_starts, self._row_stops = self._indices.min(2).T, self._indices.max(2).T

    def pixel(self, point_ras: ArrayLike) -> Pixel:
        offsets = (self._corner - np.asarray(point_ras)) / self._pixel_mm
        return float(offsets[self._across]), float(offsets[2])

    def picture(
        self,
        image: sitk.Image,
        caption: str,
        window: Window,
        outlines: Iterable[tuple[Mask, str]] = (),
        lines: Sequence[Line] = (),
        labels: Sequence[Label] = (),
    ) -> Picture:
        grey = to_grey(np.nan_to_num(values_at(image, self._indices), nan=window[0]), window)
        drawn = [Outline(self._inside(mask), colour) for mask, colour in outlines if mask]
        return Picture(grey, self._pixel_mm, caption, self._sides, drawn, lines, labels)

    def _inside(self, mask: Mask) -> NDArray[np.bool_]:
        start = box_start(mask.box)
        rows = ((self._row_stops > start - 1) & (self._row_starts < box_stop(mask.box))).all(1)
        inside = np.zeros(self._indices.shape[1:], bool)
        indices = self._indices[:, rows] - start[:, None, None] + 1
        inside[rows] = (
            ndimage.map_coordinates(np.pad(mask.voxels, 1).view(np.uint8), indices, np.float32, 1) > 0.5
        )
        return inside
