import numpy as np
import pytest
from hypothesis import given

from neurospine.images import Grid, format_point
from neurospine.images.boxes import box_between, is_empty
from Testing.shapes import centred_grid, grids, triples


@given(grids, triples(-5, 30))
def test_positions_are_simpleitks_with_x_and_y_negated(grid, index):
    lps = grid.image(np.zeros(grid.shape, np.uint8)).TransformContinuousIndexToPhysicalPoint(index[::-1])
    assert grid.to_ras(index) == pytest.approx(np.multiply(lps, (-1, -1, 1)), abs=1e-9)
    assert grid.to_index(grid.to_ras(index)) == pytest.approx(index, abs=1e-9)


@given(grids)
def test_a_cropped_grid_is_recognised_as_that_box(grid):
    box = box_between((-2, 1, 3), (5, 7, 8))
    assert grid.box_of(grid.cropped(box)) == box
    assert grid.box_around(grid.corners_ras()) == grid.box
    assert grid.matches(Grid.from_ijk_to_ras(grid.shape, grid.ijk_to_ras.astype(np.float32)))


def test_grids_that_differ_by_a_fraction_of_a_voxel_or_a_flip_do_not_match():
    grid = Grid((8, 8, 8))
    assert not grid.matches(Grid((8, 8, 8), origin=(0.2, 0, 0)))
    assert not grid.matches(Grid((8, 8, 8), origin=(7, 0, 0), direction=(-1, 0, 0, 0, 1, 0, 0, 0, 1)))


def test_a_working_grid_covers_its_points_with_sides_that_the_networks_take():
    points = [(-20, 5, 3), (31, 9, 40)]
    grid = Grid.around(points, 2, margin_mm=1, multiple=16)
    assert grid.size == (32, 16, 32)
    assert all(map(grid.contains, points))


def test_points_to_one_side_give_an_empty_box():
    assert is_empty(centred_grid(20).box_around([(50, 0, 0), (60, 5, 5)]))


@pytest.mark.parametrize(
    ("degrees", "axis"), [((0, 0, 0), 0), ((20, 0, 70), 0), ((90, 0, 0), 1), ((0, 80, 0), 2)]
)
def test_the_axial_axis_is_found_in_any_orientation(degrees, axis):
    assert centred_grid(degrees=degrees).axial_axis == axis


def test_a_point_reads_as_in_slicer():
    assert format_point((-12.2, 3.4, 40)) == "L 12, A 3, S 40 mm"
