"""The report's pictures of a spine."""

from collections.abc import Mapping, Sequence

import numpy as np
import SimpleITK as sitk

from neurospine.images import Grid, Mask
from neurospine.images.grid import Floats
from neurospine.reports import CurvedView, Figure, Label, Line, Picture, SliceView
from neurospine.reports.slices import Orientation
from neurospine.results import Segment
from neurospine.spine.geometry.body import Body, rough_body_centre
from neurospine.spine.geometry.trabecular import REGION
from neurospine.spine.inputs import Calibration
from neurospine.spine.levels import SACRUM_NAME
from neurospine.spine.measurements import Measurements, Vertebra, of_most_interest

_BONE_WINDOW_HU = -300, 1000
_MARGINS_MM = np.array([8, 24, 8])
_CLOSE_UP_DEPTHS = 2.6
_ACROSS: tuple[Orientation, ...] = "sagittal", "coronal", "axial"


class SpineFigures:
    """The whole spine along its curve, then close up the vertebrae that have lost most height, or L1."""

    def __init__(self, segments: Sequence[Segment], regions: Mapping[str, Mask], image: sitk.Image) -> None:
        self._segments, self._regions = {segment.name: segment for segment in segments}, regions
        self._image, self._grid = image, Grid.of(image)
        self._outlines = [(segment.mask, segment.kind.colour) for segment in segments]
        calibration = Calibration.of(sitk.GetArrayViewFromImage(image))
        self._window = calibration.from_hu(_BONE_WINDOW_HU[0]), calibration.from_hu(_BONE_WINDOW_HU[1])
        self._legend = {REGION.title: REGION.colour} if regions else {}

    def of(self, measurements: Measurements) -> list[Figure]:
        if not measurements.vertebrae:
            return [Figure(", ".join(self._segments) or "Nothing outlined", self._slices())]
        measured = [vertebra for vertebra in measurements.vertebrae if vertebra.body]
        shown = of_most_interest(measurements)[: 4 if sum(bool(v.deformity) for v in measured) > 1 else 2]
        close_ups = [
            picture for v in measured if v.body and v in shown for picture in self._close_ups(v, v.body)
        ]
        figures = [Figure("Along the spine", self._along(measurements), self._legend)]
        return [*figures, Figure("Close up", close_ups, self._legend)] if close_ups else figures

    def _along(self, measurements: Measurements) -> list[Picture]:
        bodies = {vertebra.level: vertebra.body for vertebra in measurements.vertebrae if vertebra.body}
        centres = {
            name: np.array(bodies[name].centre_ras) if name in bodies else rough_body_centre(segment.mask)
            for name, segment in self._segments.items()
        }
        curve = np.array([centres[name] for name in bodies or centres])
        corners = np.concatenate([self._grid.corners_ras(each.mask.box) for each in self._segments.values()])
        frame = np.array([corners.min(0) - _MARGINS_MM.min(), corners.max(0) + _MARGINS_MM])
        sagittal, coronal = (CurvedView(curve, frame, way, self._grid) for way in ("sagittal", "coronal"))
        labels = [self._label(sagittal, name, centre, measurements) for name, centre in centres.items()]
        ends = [line for body in bodies.values() for line in body.height_lines_ras]
        lines = [Line(sagittal.pixel(foot), sagittal.pixel(head)) for foot, head in ends]
        regions = [(region, REGION.colour) for region in self._regions.values()]
        return [
            sagittal.picture(self._image, "Curved sagittal", self._window, self._outlines, labels=labels),
            sagittal.picture(
                self._image, "Heights and trabecular regions", self._window, regions, lines, labels
            ),
            coronal.picture(self._image, "Curved coronal", self._window, self._outlines),
        ]

    def _label(self, view: CurvedView, name: str, centre: Floats, measurements: Measurements) -> Label:
        segment = self._segments[name]
        front = max(self._grid.corners_ras(segment.mask.box)[:, 1].max(), centre[1] + 14)
        text = "S" if name == SACRUM_NAME else name + "?" * measurements.levels_estimated
        return Label(view.pixel((centre[0], front + 10, centre[2])), text, segment.kind.colour)

    def _close_ups(self, vertebra: Vertebra, body: Body) -> list[Picture]:
        name, (right, forwards, _) = vertebra.level, body.axes
        side_mm = [_CLOSE_UP_DEPTHS * body.depth_mm] * 2
        sagittal = SliceView.spanning(body.centre_ras, -forwards, np.cross(forwards, right), side_mm)
        axial = SliceView.spanning(body.centre_ras - forwards * body.depth_mm / 4, -right, -forwards, side_mm)
        heights = zip(body.height_lines_ras, body.heights_mm, strict=True)
        lines = [sagittal.line(ends, f"{mm:.1f}") for ends, mm in heights]
        regions = [(self._regions[name], REGION.colour)] if name in self._regions else []
        own = self._segments[name].mask, self._segments[name].kind.colour
        reading = "" if vertebra.trabecular_hu is None else f": {vertebra.trabecular_hu:z.0f} HU"
        return [
            sagittal.picture(
                self._image, f"{name}, heights in mm", window=self._window, outlines=regions, lines=lines
            ),
            axial.picture(
                self._image, f"{name}, axial{reading}", window=self._window, outlines=[own, *regions]
            ),
        ]

    def _slices(self) -> list[Picture]:
        grid, corners = self._grid, self._grid.corners_ras()
        masks = [segment.mask for segment in self._segments.values()]
        centre = masks[0].centre_ras if masks else corners.mean(0)
        flat = [np.abs(grid.ijk_to_ras[:3, axis]).argmax() for axis in range(3) if grid.size[axis] == 1]
        return [
            SliceView.through(centre, way, grid, corners).picture(
                self._image, way.capitalize(), window=self._window, outlines=self._outlines
            )
            for way in ([_ACROSS[flat[0]]] if flat else _ACROSS)
        ]
