"""Stack a series' slices into an image, each where its header puts it."""

from collections import defaultdict

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from neurospine.errors import InputError
from neurospine.images.dicom.frames import Frame
from neurospine.images.dicom.pixels import read_pixels
from neurospine.images.dicom.series import SAME_POSITION_MM, Series
from neurospine.images.grid import LPS_TO_RAS, Floats, Grid
from neurospine.images.header import Header
from neurospine.images.limits import check_size
from neurospine.parallel import in_threads

Voxels = NDArray[np.int16] | NDArray[np.float32]

_JITTER_STEPS = 0.1
_MAX_GAP_MM, _MAX_GAP_STEPS = 10, 3.5
_MAX_REFINEMENT = 8
_MAX_SIDEWAYS_PIXELS = 0.5


def series_header(series: Series) -> Header:
    return Header(_planned(series)[1], series.files)


def read_series(series: Series) -> tuple[sitk.Image, list[str]]:
    """The image in rescaled values, and notes on it. Under a gantry tilt its grid is sheared."""
    series, grid = _planned(series)
    voxels = _rescaled(series.frames)
    heights_mm = series.heights_mm - series.heights_mm[0]
    if _is_even(heights_mm):
        return grid.image(voxels), []
    steps, count = np.diff(heights_mm), grid.shape[0]
    note = (
        f"slices are missing or unevenly spaced ({steps.min():.3g} to {steps.max():.3g} mm apart), so they "
        f"were resampled by their true positions to {heights_mm[-1] / (count - 1):.3g} mm."
    )
    return grid.image(_evenly(voxels, heights_mm, count)), [note]


def _planned(series: Series) -> tuple[Series, Grid]:
    """The slices to read, and the grid that they will fill."""
    name = f"{series.path}, {series.title},"
    if series.damaged:
        raise InputError(f"{series.damaged[0]} is cut short or damaged. Copy or export the series again.")
    if series.first.get("SamplesPerPixel", 1) != 1:
        raise InputError(f"{name} holds colour pictures. Give the scanner's own series.")
    if series.first.number("NumberOfFrames") > 1 and not series.first.groups:
        raise InputError(f"{name} gives no position for each of its frames. Export it as single slices.")
    check_size(name, (*series.first.shape[::-1], len(series.frames)))
    series = _without_repeats(series, name)
    count = _even_count(series.heights_mm - series.heights_mm[0], name)
    check_size(name, (*series.first.shape[::-1], count))
    return series, _grid(series, count, name)


def _without_repeats(series: Series, name: str) -> Series:
    """A slice that was exported twice counts once. Different pictures at one position are refused."""
    repeats = np.diff(series.heights_mm, prepend=-np.inf) <= SAME_POSITION_MM
    if not repeats.any():
        return series
    for index in np.flatnonzero(repeats):
        if not np.array_equal(*_rescaled(series.frames[index - 1 : index + 1])):
            raise InputError(
                f"{name} holds several volumes: {len(series.frames)} pictures at {series.slice_count} "
                "positions. Export one of them."
            )
    return Series(tuple(frame for frame, repeat in zip(series.frames, repeats, strict=True) if not repeat))


def _is_even(heights_mm: Floats) -> bool:
    drift_mm = np.abs(heights_mm - np.linspace(0, heights_mm[-1], len(heights_mm))).max()
    return bool(drift_mm <= _JITTER_STEPS * heights_mm[-1] / max(len(heights_mm) - 1, 1))


def _even_count(heights_mm: Floats, name: str) -> int:
    """The number of evenly spaced slices that keeps the finest regular step."""
    if _is_even(heights_mm):
        return len(heights_mm)
    steps = np.diff(heights_mm)
    if steps.max() > max(_MAX_GAP_MM, _MAX_GAP_STEPS * np.median(steps)):
        raise InputError(f"{name} lacks slices: it has a gap of {steps.max():.3g} mm. Export all of it.")
    finest_mm = steps[steps < (1 + _JITTER_STEPS) * np.quantile(steps, 0.05)].mean()
    return 1 + min(round(heights_mm[-1] / finest_mm), _MAX_REFINEMENT * len(steps))


def _grid(series: Series, count: int, name: str) -> Grid:
    first = series.first
    pixel_mm = first.numbers("PixelSpacing")[::-1]
    step = series.axes[:, 2] * (abs(first.number("SliceThickness")) or 1)
    if count > 1:
        offsets = np.array([frame.position for frame in series.frames]) - first.position
        shares = (series.heights_mm - series.heights_mm[0]) / np.ptp(series.heights_mm)
        tolerance_mm = _MAX_SIDEWAYS_PIXELS * min(pixel_mm)
        if np.abs(offsets - np.outer(shares, offsets[-1])).max() > tolerance_mm:
            raise InputError(f"{name} has slices that do not lie in one stack. Export each stack by itself.")
        # Positions are rounded: only a real tilt may turn the third axis away from the normal.
        upright = series.axes[:, 2] * np.ptp(series.heights_mm)
        step = (upright if np.abs(offsets[-1] - upright).max() < tolerance_mm else offsets[-1]) / (count - 1)
    to_lps = np.column_stack([series.axes[:, :2] * pixel_mm, step, first.position])
    # Rounded as NIfTI rounds, so that a converted copy gives the very same result.
    return Grid.from_ijk_to_ras((count, *first.shape), (to_lps * LPS_TO_RAS[:, None]).astype(np.float32))


def _rescaled(frames: tuple[Frame, ...]) -> Voxels:
    """Each slice by its own slope and intercept, as 16-bit integers if that loses nothing."""
    scales = [(frame.number("RescaleSlope") or 1.0, frame.number("RescaleIntercept")) for frame in frames]
    places = defaultdict(list)
    for place, frame in enumerate(frames):
        places[frame.path].append(place)
    shape = len(frames), *frames[0].shape

    def fill(voxels: Voxels, files: list[list[int]]) -> bool:
        for file in files:
            stored = read_pixels(frames[file[0]])
            for place in file:
                pixels, (slope, intercept) = stored[frames[place].index], scales[place]
                if voxels.dtype == np.int16:
                    ends = float(pixels.min()) * slope + intercept, float(pixels.max()) * slope + intercept
                    if max(map(abs, ends)) > np.iinfo(np.int16).max:
                        return False
                unscaled = (slope, intercept) == (1, 0)
                voxels[place] = pixels if unscaled else pixels.astype(np.float32) * slope + intercept
        return True

    def filled(voxels: Voxels) -> bool:
        files = list(places.values())
        return all(in_threads(lambda half: fill(voxels, half), (files[::2], files[1::2])))

    if not (np.mod(scales, 1).any()) and filled(whole := np.empty(shape, np.int16)):
        return whole
    filled(fractional := np.empty(shape, np.float32))
    return fractional


def _evenly(voxels: Voxels, heights_mm: Floats, count: int) -> Voxels:
    even = np.empty_like(voxels, shape=(count, *voxels.shape[1:]))
    places = np.interp(np.linspace(0, heights_mm[-1], count), heights_mm, np.arange(len(heights_mm)))
    for index, place in enumerate(places.round(2).tolist()):
        below = min(int(place), len(voxels) - 2)
        share = np.float32(place - below)
        blend = voxels[below] * (1 - share) + voxels[below + 1] * share
        even[index] = blend.round() if even.dtype == np.int16 else blend
    return even
