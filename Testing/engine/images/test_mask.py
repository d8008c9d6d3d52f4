import numpy as np
import pytest
from hypothesis import given

from neurospine.images import Grid, Mask
from Testing.shapes import blobs, block, centred_grid, ellipsoid, grids, seeds

GRID = Grid((20, 20, 20))


@given(grids, seeds)
def test_cropped_masks_combine_as_whole_arrays_do(grid, seed):
    first, second = blobs(grid, seed, 0.05), blobs(grid, seed + 1, 0.1)
    a, b = first.within(grid.box), second.within(grid.box)
    assert first | second == Mask.from_array(a | b, grid) == Mask.union([first, second], grid)
    assert first & second == Mask.from_array(a & b, grid)
    assert first - second == Mask.from_array(a & ~b, grid)
    assert Mask.union(first.parts(), grid) == first == Mask.from_image(first.image())


def test_an_empty_mask_is_false_and_changes_nothing():
    cube, empty = block(GRID, (5, 5, 5), (3, 3, 3)), Mask.empty(GRID)
    assert cube | empty == cube - empty == cube
    assert not any(
        [empty, cube & empty, cube - cube, empty.onto(centred_grid()), empty.parts(), empty.volume_ml]
    )
    assert not empty.contains((0, 0, 0))


def test_masks_on_different_grids_are_not_combined():
    with pytest.raises(ValueError, match="different grids"):
        block(GRID, (0, 0, 0), (2, 2, 2)) | ellipsoid(centred_grid(20), 4)


def test_a_ball_keeps_its_place_and_volume_on_an_oblique_grid():
    ball = ellipsoid(centred_grid(40), 10, (4, -3, 2))
    moved = ball.onto(centred_grid(50, (0.7, 0.7, 2), (20, 30, 40)))
    assert moved.volume_mm3 == pytest.approx(4 / 3 * np.pi * 10**3, rel=0.02)
    assert moved.centre_ras == pytest.approx((4, -3, 2), abs=0.1)
    assert moved.contains((12, -3, 2))
    assert not moved.contains((16, -3, 2))


def test_parts_that_touch_at_a_corner_are_one_and_the_largest_comes_first():
    mask = (
        block(GRID, (0, 0, 0), (2, 2, 2))
        | block(GRID, (2, 2, 2), (1, 1, 1))
        | block(GRID, (9, 9, 9), (3, 3, 3))
    )
    assert [part.count for part in mask.parts()] == [27, 9]


def test_only_enclosed_holes_are_filled():
    cube = block(GRID, (2, 2, 2), (9, 9, 9))
    dented = cube - block(GRID, (2, 3, 3), (1, 1, 1))
    assert (dented - block(GRID, (6, 6, 6), (2, 2, 2))).filled() == dented


def test_a_probability_map_places_the_edge_between_its_voxels():
    coarse, fine = centred_grid(40, (2, 2, 2)), centred_grid(40, (0.5, 0.5, 0.5))
    radius = np.linalg.norm(coarse.to_ras(np.moveaxis(np.indices(coarse.shape), 0, -1)), axis=-1)
    ball = Mask.from_probability((0.5 + (11.3 - radius) / 8).clip(0, 1).astype(np.float32), coarse, fine)
    assert ball.volume_mm3 == pytest.approx(4 / 3 * np.pi * 11.3**3, rel=0.02)


def test_a_masks_points_are_the_centres_of_its_voxels():
    grid = Grid((4, 5, 6), (1, 2, 3), (10, 20, 30))
    voxels = np.zeros(grid.shape, bool)
    voxels[1, 2, 3] = voxels[4, 0, 1] = True
    assert Mask.from_array(voxels, grid).points_ras.tolist() == [[-13, -24, 33], [-11, -20, 42]]
    assert Mask.empty(grid).points_ras.shape == (0, 3)
