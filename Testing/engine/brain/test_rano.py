import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies

from neurospine.brain.geometry.rano import measure_diameters
from neurospine.images import Grid
from Testing.shapes import blobs, block, centred_grid, ellipsoid, grids, seeds


def diameters(mask):
    return measure_diameters(mask, "1 ET", "ET")


@given(strategies.floats(16, 24), strategies.floats(6, 12), strategies.floats(0, 180))
def test_an_ellipsoid_gives_its_two_axial_axes_at_any_turn_of_the_grid(long_mm, short_mm, degrees):
    pair = diameters(ellipsoid(centred_grid(64, (0.8, 0.8, 2), (0, 0, degrees)), (long_mm, short_mm, 30)))
    assert pair.longest_mm == pytest.approx(2 * long_mm, abs=0.81)
    assert pair.perpendicular_mm == pytest.approx(2 * short_mm, abs=0.81)
    assert pair.product_mm2 == pair.longest_mm * pair.perpendicular_mm


@pytest.mark.parametrize("degrees", [(90, 0, 0), (0, 90, 0), (180, 0, 90)])
def test_the_plane_is_axial_however_the_scan_is_stored(degrees):
    pair = diameters(ellipsoid(centred_grid(64, degrees=degrees), (15.5, 8.5, 28)))
    assert (pair.longest_mm, pair.perpendicular_mm) == pytest.approx((31, 17), abs=0.7)
    assert np.ptp([end[2] for end in (*pair.longest_ends_ras, *pair.perpendicular_ends_ras)]) < 1e-6


@given(grids, seeds)
def test_the_lines_cross_at_a_right_angle_inside_any_shape(grid, seed):
    mask = blobs(grid, seed)
    pair = diameters(mask)
    longest, perpendicular = np.array(pair.longest_ends_ras), np.array(pair.perpendicular_ends_ras)
    assert np.diff(longest, axis=0)[0] @ np.diff(perpendicular, axis=0)[0] == pytest.approx(0, abs=1e-6)
    assert pair.perpendicular_mm <= pair.longest_mm
    centres = grid.to_ras(np.argwhere(mask.within(grid.box)))
    for point in (*np.linspace(*longest, 20), *np.linspace(*perpendicular, 20)):
        assert np.linalg.norm(centres - point, axis=1).min() < 0.8 * max(grid.spacing)


def test_necrosis_is_left_out_so_a_thin_rim_is_not_measurable():
    grid = centred_grid(50, (0.5, 0.5, 2))
    pair = diameters(ellipsoid(grid, (20, 20, 1e6)) - ellipsoid(grid, (17, 17, 1e6)))
    assert pair.longest_mm == pytest.approx(2 * math.sqrt(20**2 - 17**2), abs=1.5)
    assert pair.perpendicular_mm == pytest.approx(3, abs=0.7)
    assert not pair.measurable


@pytest.mark.parametrize(
    ("semi_axes_mm", "thickness_mm", "measurable"),
    [
        ((6, 6, 6), 1, True),
        ((9, 4, 9), 1, False),
        ((9, 9, 2), 5, False),
        ((6, 6, 20), 7, False),
        ((8, 8, 20), 7, True),
    ],
    ids=["12 mm ball", "8 mm wide", "one slice", "under twice the thickness", "over twice the thickness"],
)
def test_measurable_needs_size_and_two_slices(semi_axes_mm, thickness_mm, measurable):
    assert (
        diameters(ellipsoid(centred_grid(44, (0.5, 0.5, thickness_mm)), semi_axes_mm)).measurable
        == measurable
    )


def test_a_single_voxel_has_its_own_size():
    pair = diameters(block(Grid((3, 3, 3), (2, 1, 1)), (0, 0, 0), (1, 1, 1)))
    assert (pair.longest_mm, pair.perpendicular_mm) == pytest.approx((2, 1), abs=0.11)


def test_moving_an_end_changes_the_figures():
    pair = diameters(ellipsoid(centred_grid(30), 10))
    moved = replace(pair, longest_ends_ras=((0, 0, 0), (3, 4, 0)))
    assert (moved.longest_mm, moved.product_mm2, moved.measurable) == (5, 5 * pair.perpendicular_mm, False)
