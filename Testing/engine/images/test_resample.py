import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given

from neurospine.images import Grid, resample
from neurospine.images.boxes import box_between
from Testing.shapes import centred_grid, grids


def ramp(grid):
    return (grid.to_ras(np.moveaxis(np.indices(grid.shape), 0, -1)) @ (1, 2, -3)).astype(np.float32)


@given(grids)
def test_a_linear_ramp_is_the_same_on_any_grid(target):
    source = centred_grid(70, (1, 1, 2), (10, 0, 25))
    np.testing.assert_allclose(resample(source.image(ramp(source)), target), ramp(target), atol=1e-3)


def test_a_box_of_the_same_voxels_is_exact_and_padded():
    grid = centred_grid(10, degrees=(5, 10, 15))
    values = resample(grid.image(ramp(grid)), grid.cropped(box_between((-1, 0, 0), (3, 4, 5))), outside=-7)
    assert (values[0] == -7).all()
    np.testing.assert_array_equal(values[1:], ramp(grid)[:3, :4, :5])


def test_a_grid_elsewhere_is_all_outside():
    image = Grid((4, 4, 4)).image(np.ones((4, 4, 4), np.int16))
    assert (resample(image, Grid((3, 3, 3), origin=(90.5, 0, 0)), outside=-1) == -1).all()


@pytest.mark.parametrize("orientation", ["RAS", "ASL", "IPR"])
def test_a_coarser_grid_averages_the_noise_however_the_axes_are_stored(orientation):
    source, target = centred_grid(30, (0.5, 0.5, 0.5)), centred_grid(20, (2, 2, 2))
    noise = source.image(np.random.default_rng(0).standard_normal(source.shape, np.float32))
    averaged = resample(noise, target)
    assert averaged.std() < 0.15
    np.testing.assert_allclose(resample(sitk.DICOMOrient(noise, orientation), target), averaged, atol=1e-5)
