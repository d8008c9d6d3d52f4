"""RANO diameters: a lesion's longest line on any axial slice, and the longest at right angles to it."""

import math
from dataclasses import dataclass, field

import numpy as np

from neurospine.brain.geometry.chords import longest_chord, widest_crossing
from neurospine.images import Ends, Mask, as_point
from neurospine.images.boxes import box_start
from neurospine.images.grid import Floats

MIN_MEASURABLE_MM = 10.0


@dataclass(frozen=True, kw_only=True)
class Diameters:
    """Two lines on one `region` of a lesion. The figures follow from the ends, also after `replace`.

    `manual` marks lines that a reader has placed.
    """

    name: str
    region: str
    longest_ends_ras: Ends
    perpendicular_ends_ras: Ends
    slice_count: int
    slice_thickness_mm: float
    manual: bool = False
    longest_mm: float = field(init=False)
    perpendicular_mm: float = field(init=False)
    product_mm2: float = field(init=False)
    measurable: bool = field(init=False)

    def __post_init__(self) -> None:
        longest, perpendicular = math.dist(*self.longest_ends_ras), math.dist(*self.perpendicular_ends_ras)
        minimum_mm = max(MIN_MEASURABLE_MM, 2 * self.slice_thickness_mm)
        # Judged as printed, so that a lesion shown as 10.0 mm is measurable.
        large_enough = round(min(longest, perpendicular), 1) >= round(minimum_mm, 1)
        object.__setattr__(self, "longest_mm", longest)
        object.__setattr__(self, "perpendicular_mm", perpendicular)
        object.__setattr__(self, "product_mm2", longest * perpendicular)
        object.__setattr__(self, "measurable", large_enough and self.slice_count >= 2)


def measure_diameters(mask: Mask, name: str, region: str) -> Diameters:
    """The diameters of a mask that is not empty. Both lines stay inside it, so they cross no necrosis."""
    axis = mask.grid.axial_axis
    pixel_mm = np.delete(mask.grid.voxel_mm, axis)
    slices = np.pad(np.moveaxis(mask.voxels, axis, 0), ((0, 0), (1, 1), (1, 1)))
    areas = np.count_nonzero(slices, axis=(1, 2))
    best_mm, best_slice, longest = 0.0, 0, np.zeros((2, 2))
    for index in np.argsort(-areas, kind="stable")[: np.count_nonzero(areas)].tolist():
        if (chord := longest_chord(slices[index], pixel_mm, best_mm)) is not None:
            best_mm, best_slice, longest = math.dist(*chord), index, chord

    def ends_ras(line: Floats) -> Ends:
        start, end = mask.grid.to_ras(
            np.insert(line / pixel_mm - 1, axis, best_slice, 1) + box_start(mask.box)
        )
        return as_point(start), as_point(end)

    return Diameters(
        name=name,
        region=region,
        longest_ends_ras=ends_ras(longest),
        perpendicular_ends_ras=ends_ras(widest_crossing(slices[best_slice], pixel_mm, longest)),
        slice_count=int(np.count_nonzero(areas)),
        slice_thickness_mm=float(mask.grid.voxel_mm[axis]),
    )
