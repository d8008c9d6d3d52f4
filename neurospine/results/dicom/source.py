"""The DICOM series that a result was made from: its headers, and where each of its frames lies."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from neurospine.errors import InputError
from neurospine.images import Grid
from neurospine.images.grid import LPS_TO_RAS, Floats
from neurospine.images.motion import carried

if TYPE_CHECKING:
    from neurospine.images.dicom import Frame, Series

IDENTITY = "SOPClassUID", "SOPInstanceUID", "StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID"
_SAME_PLACE_VOXELS = 0.25


@dataclass(frozen=True, eq=False)
class SourceSeries:
    """`location` names a series as an input does, or lists its files. Nothing is read until it is needed.

    `to_world` is a rigid RAS matrix, if the scan was moved before it was segmented.
    """

    location: str | PathLike[str] | Sequence[Path]
    to_world: Floats = field(default_factory=lambda: np.eye(4))

    @cached_property
    def frames(self) -> list["Frame"]:
        """In the order that a Segmentation refers to them. Raises `InputError` if it cannot."""
        from neurospine.images.dicom.series import SAME_POSITION_MM

        series = self._open()
        first = series.first
        for keyword in IDENTITY:
            if not first.code(keyword):
                raise InputError(
                    f"{first.path} has no {keyword}, so a DICOM SEG cannot refer to it. "
                    "Use files that were anonymised with their UIDs replaced, not removed."
                )
        if not first.groups:
            distinct = np.diff(series.heights_mm, prepend=-np.inf) > SAME_POSITION_MM
            return [series.frames[index] for index in np.flatnonzero(distinct)]
        if len(series.files) > 1 or series.slice_count != first.number("NumberOfFrames"):
            raise InputError(
                f"{first.path} is a multi-frame file that is not exactly one volume, and the DICOM export "
                "cannot refer to that. Export the series from the scanner as single slices."
            )
        return sorted(series.frames, key=lambda frame: frame.index)

    @cached_property
    def planes(self) -> list[Grid]:
        """Each frame as a grid of one slice."""
        first = self.frames[0]
        along, down = np.reshape(first.numbers("ImageOrientationPatient"), (2, 3))
        normal = np.cross(along, down)
        positions = np.array([frame.position for frame in self.frames])
        step_mm = np.ptp(positions @ normal) / max(len(positions) - 1, 1) or 1
        row_mm, column_mm = first.numbers("PixelSpacing")
        axes = along * column_mm, down * row_mm, normal * step_mm
        matrices = (np.column_stack([*axes, position]) * LPS_TO_RAS[:, None] for position in positions)
        return [
            Grid.from_ijk_to_ras((1, *first.shape), self.to_world @ np.vstack([matrix, [0, 0, 0, 1]]))
            for matrix in matrices
        ]

    @cached_property
    def origins_ras(self) -> Floats:
        return np.array([plane.origin for plane in self.planes]) * LPS_TO_RAS

    def to_patient(self, points_ras: ArrayLike) -> Floats:
        """A result's points in DICOM's patient coordinates."""
        return carried(points_ras, np.linalg.inv(self.to_world).astype(float)) * LPS_TO_RAS

    def check_underlies(self, grid: Grid) -> None:
        """Refuse a grid that is not this series', since its segments would land on the wrong anatomy."""
        first, origins = self.planes[0], self.origins_ras
        offsets = first.to_index(origins)
        steps = np.sort(offsets[:, 0])
        drift = max(np.abs(offsets[:, 1:]).max(), np.abs(steps - steps[0] - np.arange(len(steps))).max())
        if drift < _SAME_PLACE_VOXELS:
            corners = first.to_index(grid.corners_ras()) + 0.5 - (steps[0], 0, 0)
            whole = np.round(corners)
            inside = (whole >= 0) & (whole <= (len(steps), *first.shape[1:]))
            fits = inside.all() and np.abs(corners - whole).max() < _SAME_PLACE_VOXELS
        else:
            # Tilted or uneven slices were resampled, onto a grid that holds them all.
            indices = grid.to_index(origins[:, None] + first.corners_ras() - origins[0])
            fits = ((indices > -2) & (indices < np.add(grid.shape, 1))).all()
        if not fits:
            raise InputError(
                "The result does not lie on this DICOM series: it is another series', or the scan was moved "
                "or resampled after it was read. Segment the series as the scanner stored it."
            )

    def _open(self) -> "Series":
        from neurospine.images import dicom  # Importing pydicom would slow every other command.

        if isinstance(self.location, str | PathLike):
            return dicom.open_series(self.location)
        found = dicom.find_series(self.location[0].parent, self.location)
        if len(found) != 1:
            raise InputError("The scan's DICOM files are not one stack of slices. Export without DICOM.")
        return found[0]
