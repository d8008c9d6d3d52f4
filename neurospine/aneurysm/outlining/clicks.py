"""Check the scan and the clicks, before any network is loaded."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurospine.aneurysm.inputs import Levels
from neurospine.errors import InputError
from neurospine.images import Grid, Point, Scan, as_point, format_point
from neurospine.images.grid import LPS_TO_RAS

MAX_VOXEL_MM, MIN_DEPTH_MM = 3.0, 5.0
MAX_CLICKS = 50

_MIN_CONTRAST_TO_NOISE = 3
_MIN_SHARE_OF_PEAK = 0.06
_REACH_MM, _GIANT_REACH_MM, _GIANT_SHARE = 32, 80, 0.12


def as_clicks(seeds_ras: ArrayLike) -> list[Point]:
    """One point, or several."""
    advice = "Give each click as three numbers: R, A and S in millimetres."
    try:
        points = np.atleast_2d(np.asarray(seeds_ras, float))
    except (TypeError, ValueError) as error:
        raise InputError(f"The clicks are not points. {advice}") from error
    if points.shape[1:] != (3,) or not len(points) or not np.isfinite(points).all():
        raise InputError(f"The clicks are {'not points' if points.size else 'missing'}. {advice}")
    if len(points) > MAX_CLICKS:
        raise InputError(
            f"{len(points)} clicks were given. Give one for each aneurysm, at most {MAX_CLICKS}."
        )
    return [as_point(point) for point in points]


def check_voxels(scan: Scan) -> None:
    if (voxel_mm := max(scan.grid.spacing)) > MAX_VOXEL_MM:
        raise InputError(
            f"{scan.name} has voxels of {voxel_mm:.3g} mm, too coarse to measure an aneurysm. "
            f"Give the thin slices: at most {MAX_VOXEL_MM:g} mm, and best under 1 mm."
        )
    if (depth_mm := min(scan.grid.voxel_mm * scan.grid.shape)) < MIN_DEPTH_MM:
        raise InputError(
            f"{scan.name} is only {depth_mm:.2g} mm deep. Give the whole volume, and check its voxel size."
        )


def check_inside(grid: Grid, click_ras: Point) -> None:
    if not grid.contains(click_ras):
        corners = grid.corners_ras()
        advice = (
            "It fits as LPS: negate its first two numbers."
            if grid.contains(click_ras * LPS_TO_RAS)
            else "Give RAS millimetres, not voxel indices."
        )
        raise InputError(
            f"The click at {format_point(click_ras)} is outside the scan, which spans "
            f"{format_point(corners.min(0))} to {format_point(corners.max(0))}. {advice}"
        )


def levels_at(scan: Scan, click_ras: Point) -> Levels:
    """The intensities around a click, which is refused unless it is on something bright in the scan."""
    check_inside(scan.grid, click_ras)
    levels = Levels.around(scan, click_ras)
    needed = max(_MIN_CONTRAST_TO_NOISE * levels.noise, _MIN_SHARE_OF_PEAK * (levels.peak - levels.dark))
    if levels.contrast <= needed:
        raise off_vessel(click_ras, "the scan is hardly brighter there than around it")
    return levels


def off_vessel(click_ras: Point, reason: str) -> InputError:
    return InputError(
        f"The click at {format_point(click_ras)} is not on a vessel: {reason}. Click inside the bright sac."
    )


def reach_mm(voxels: NDArray[np.generic], grid: Grid, click_ras: Point) -> float:
    """How much of a scan a click needs around it: more if so much is bright that it may be a giant sac."""

    def some_within(margin_mm: float) -> NDArray[np.float64]:
        box = grid.box_around(click_ras, margin_mm)
        strides = [slice(side.start, side.stop, 1 + (side.stop - side.start) // 24) for side in box]
        return np.nan_to_num(voxels[tuple(strides)].astype(float), posinf=0, neginf=0)

    halfway = (np.median(some_within(_REACH_MM)) + some_within(1).max()) / 2
    return _GIANT_REACH_MM if (some_within(12) > halfway).mean() > _GIANT_SHARE else _REACH_MM
