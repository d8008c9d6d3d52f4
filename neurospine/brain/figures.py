"""The report's pictures of a glioma."""

from collections.abc import Mapping

import numpy as np
import SimpleITK as sitk

from neurospine.brain.geometry.rano import Diameters
from neurospine.brain.measurements import Lesion, Measurements
from neurospine.brain.regions import REGIONS
from neurospine.brain.sequences import SEQUENCES
from neurospine.images import Grid, Mask, bounding_box
from neurospine.images.grid import Floats
from neurospine.reports import Figure, Picture, SliceView
from neurospine.reports.slices import Orientation

_MAX_PICTURED_LESIONS = 4
_CLOSE_UP_MIN_MM = 40
_CLOSE_UP_SHARE = 0.8


class GliomaFigures:
    """Each lesion in the whole head, and each pair of diameters close up."""

    def __init__(self, masks: Mapping[str, Mask], images: Mapping[str, sitk.Image]) -> None:
        self._grid = next(iter(masks.values())).grid
        self._images = images
        self._outlines = [(mask, REGIONS[name].colour) for name, mask in masks.items()]
        self._legend = {f"{REGIONS[name].title} ({name})": REGIONS[name].colour for name in masks}
        self._core_sequence = self._first_of("t1c", "flair", "t2", "t1")
        self._oedema_sequence = self._first_of("flair", "t2", "t1c", "t1")
        self._head_ras = _head_frame(images[self._core_sequence])

    def of(self, measurements: Measurements) -> list[Figure]:
        if not measurements.lesions:
            return [Figure("No tumour outlined", self._overview(self._head_ras.mean(0)))]
        return [self._lesion(lesion) for lesion in measurements.lesions[:_MAX_PICTURED_LESIONS]]

    def _first_of(self, *sequences: str) -> str:
        return next(sequence for sequence in sequences if sequence in self._images)

    def _lesion(self, lesion: Lesion) -> Figure:
        main = max(lesion.diameters, key=lambda pair: pair.measurable, default=None)
        centre = np.mean(main.longest_ends_ras, 0) if main else np.array(lesion.centre_ras)
        close_ups = [self._close_up(pair) for pair in lesion.diameters]
        if main:
            close_ups.append(self._close_up(main, outlined=False))
        pictures = [*close_ups, *self._overview(centre)]
        return Figure(
            f"Lesion {lesion.number}", pictures, self._legend, per_row=3 if len(pictures) < 7 else 4
        )

    def _overview(self, point_ras: Floats) -> list[Picture]:
        views: list[tuple[str, Orientation]] = [
            (self._core_sequence, "axial"),
            (self._oedema_sequence, "axial"),
            (self._core_sequence, "coronal"),
            (self._core_sequence, "sagittal"),
        ]
        return [
            SliceView.through(point_ras, orientation, self._grid, self._head_ras).picture(
                self._images[sequence], f"{SEQUENCES[sequence]}, {orientation}", outlines=self._outlines
            )
            for sequence, orientation in views
        ]

    def _close_up(self, pair: Diameters, outlined: bool = True) -> Picture:
        sequence = self._core_sequence if pair.region == "ET" else self._oedema_sequence
        centre = np.mean(pair.longest_ends_ras, 0)
        reach_mm = max(_CLOSE_UP_MIN_MM, _CLOSE_UP_SHARE * pair.longest_mm)
        view = SliceView.through(centre, "axial", self._grid, [centre - reach_mm, centre + reach_mm])
        if not outlined:
            return view.picture(self._images[sequence], f"{SEQUENCES[sequence]}, unmarked")
        lines = [
            view.line(pair.longest_ends_ras, f"{pair.longest_mm:.1f} mm"),
            view.line(pair.perpendicular_ends_ras, f"{pair.perpendicular_mm:.1f} mm"),
        ]
        caption = f"{SEQUENCES[sequence]}, diameters of {pair.name}"
        return view.picture(self._images[sequence], caption, outlines=self._outlines, lines=lines)


def _head_frame(image: sitk.Image) -> Floats:
    every = 4
    voxels = sitk.GetArrayViewFromImage(image)[::every, ::every, ::every]
    box = bounding_box(voxels > voxels.mean())
    return Grid.of(image).corners_ras(tuple(slice((s.start - 2) * every, (s.stop + 1) * every) for s in box))
