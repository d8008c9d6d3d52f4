"""The report's pictures of an aneurysm."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from neurospine.aneurysm.geometry.scenery import shaded
from neurospine.aneurysm.geometry.surface import smooth_field
from neurospine.aneurysm.geometry.voxels import around
from neurospine.aneurysm.measurements import Aneurysm, with_skirt
from neurospine.aneurysm.structures import (
    HEIGHT,
    LINE_COLOURS,
    MAX_DIAMETER,
    NECK,
    SAC_COLOUR,
    VESSEL,
    WIDTH,
    kind_of,
)
from neurospine.aneurysm.viewpoints import clear_view, plane_through, profile_axes
from neurospine.images import Grid, Mask, format_point, resample
from neurospine.images.grid import Floats
from neurospine.reports import Figure, Label, Line, Picture, SliceView
from neurospine.reports.slices import Orientation, Window
from neurospine.results.segment import as_rgb

_ORIENTATIONS: tuple[Orientation, ...] = "axial", "coronal", "sagittal"
_OVERVIEW_MM = 40
_CLOSE_UP_DIAMETERS, _CLOSE_UP_MIN_MM = 2.3, 12


class _Outlines:
    """The segments as they are stored, or the sub-voxel surfaces that one sac was measured on."""

    def __init__(self, masks: Mapping[str, Mask], sac: Aneurysm, side_mm: float) -> None:
        own, vessel = masks[sac.name], masks[VESSEL.name]
        self.voxels = [(mask, kind_of(name).colour) for name, mask in reversed(list(masks.items()))]
        self.in_view = {name: around(mask, sac.centre_ras, 0.9 * side_mm) for name, mask in masks.items()}
        self.lumen = smooth_field(Mask.union(list(self.in_view.values()), own.grid))
        self._sac = smooth_field(with_skirt(own, vessel, sac.neck) if sac.neck else own)
        self._floor = sac.neck.raised(-0.01) if sac.neck and sac.neck.bounds(own) else None

    def smooth(self, view: SliceView) -> list[tuple[Mask, str]]:
        lumen, sac = (Mask.from_probability(*field, view.grid) for field in (self.lumen, self._sac))
        return [(lumen, VESSEL.colour), (self._floor.above(sac) if self._floor else sac, SAC_COLOUR)]


def aneurysm_figure(image: sitk.Image, masks: Mapping[str, Mask], sac: Aneurysm) -> Figure:
    """The sac in 3D, each diameter in its own plane, and the scan's own slices."""
    side_mm = max(_CLOSE_UP_MIN_MM, _CLOSE_UP_DIAMETERS * sac.max_diameter_mm)
    window = _window(image, sac.centre_ras, side_mm, masks[sac.name])
    outlines = _Outlines(masks, sac, side_mm)

    def cut(caption: str, axes: Floats, *names: str) -> Picture:
        offset_mm = np.subtract(sac.lines[names[0]][0], sac.centre_ras) @ (across := np.cross(*axes))
        view = SliceView.spanning(sac.centre_ras + offset_mm * across, axes[0], axes[1], (side_mm, side_mm))
        lines = [_line(view, sac, name) for name in names]
        return view.picture(image, caption, window=window, outlines=outlines.smooth(view), lines=lines)

    pictures = [_in_3d(outlines, sac, side_mm)]
    if sac.neck:
        pictures.append(cut("Neck in profile, with the height projected", profile_axes(sac), NECK, HEIGHT))
    pictures.append(cut("Through the maximum diameter", plane_through(sac), MAX_DIAMETER))
    if sac.neck:
        pictures.append(cut("In the plane of the neck", sac.neck.axes[:2], NECK))
        pictures.append(cut("Widest section parallel to the neck", sac.neck.axes[:2], WIDTH))
        pictures.append(replace(pictures[1], caption="Neck in profile, unmarked", outlines=(), lines=()))
    overview_mm = max(_OVERVIEW_MM, side_mm)
    for orientation in _ORIENTATIONS:
        view = _scan_view(image, sac.centre_ras, orientation, overview_mm)
        pictures.append(
            view.picture(image, orientation.capitalize(), window=window, outlines=outlines.voxels)
        )
    legend = {"Sac": SAC_COLOUR, VESSEL.title: VESSEL.colour}
    legend |= {name: LINE_COLOURS[name] for name in sac.lines}
    return Figure(sac.name, pictures, legend, per_row=3)


def click_figure(image: sitk.Image, vessel: Mask, click_ras: ArrayLike) -> Figure:
    """Where a click found no aneurysm."""
    window, pictures = _window(image, click_ras, _OVERVIEW_MM, vessel), []
    for orientation in _ORIENTATIONS:
        view = _scan_view(image, click_ras, orientation, _OVERVIEW_MM)
        marks = [Label(view.pixel(click_ras), "+", LINE_COLOURS[NECK])]
        outlines = [(vessel, VESSEL.colour)]
        pictures.append(
            view.picture(image, orientation.capitalize(), window=window, outlines=outlines, labels=marks)
        )
    return Figure(
        f"The click at {format_point(click_ras)}", pictures, {VESSEL.title: VESSEL.colour}, per_row=3
    )


def _scan_view(
    image: sitk.Image, point_ras: ArrayLike, orientation: Orientation, side_mm: float
) -> SliceView:
    frame = np.asarray(point_ras) + side_mm / 2 * np.vstack([np.eye(3), -np.eye(3)])
    return SliceView.through(point_ras, orientation, Grid.of(image), frame)


def _window(image: sitk.Image, centre_ras: ArrayLike, side_mm: float, lumen: Mask) -> Window:
    """Shows the lumen in light grey, so that white lines stay visible on it."""
    grid = Grid.around(centre_ras, side_mm / 24, side_mm)
    values = resample(image, grid, "nearest", outside=np.nan)
    known = np.isfinite(values)
    inside = known & lumen.onto(grid).within(grid.box)
    if not inside.any():
        return np.percentile(values[known], (1, 99.9)).tolist() if known.any() else (0, 1)
    dark, bright = float(np.median(values[known])), float(np.percentile(values[inside], 90))
    return dark - 0.15 * (bright - dark), bright + 0.35 * (bright - dark)


def _line(view: SliceView, sac: Aneurysm, name: str) -> Line:
    ends = sac.lines[name]
    return replace(view.line(ends, f"{math.dist(*ends):.1f} mm"), colour=LINE_COLOURS[name])


def _in_3d(outlines: _Outlines, sac: Aneurysm, side_mm: float) -> Picture:
    right, down = clear_view(sac, outlines.in_view[VESSEL.name].points_ras)
    view = SliceView.spanning(sac.centre_ras, right, down, (side_mm, side_mm))
    layers = [(mask, kind_of(name).rgb) for name, mask in outlines.in_view.items() if mask]
    disc = (sac.neck, sac.neck_diameter_mm or 0, as_rgb(LINE_COLOURS[NECK])) if sac.neck else None
    lines = [_line(view, sac, name) for name in sac.lines]
    return Picture(
        shaded(view.grid, outlines.lumen, layers, disc),
        view.grid.spacing[0],
        "3D, with the lines projected",
        lines=lines,
    )
