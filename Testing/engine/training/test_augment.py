import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from neurospine.training.augment import View, blur, grain, pose, thick_slices
from neurospine.training.chance import Chance
from neurospine.training.tensors import as_array, as_tensor

CPU = torch.device("cpu")
seeds = st.integers(0, 10**6)


def test_a_straight_view_is_a_crop_and_is_zero_beyond_the_volume():
    volume = torch.arange(8 * 9 * 10.0).view(1, 8, 9, 10)
    cube = View(4, np.array([1.5, 3.5, 9.5]), np.eye(3)).read(volume)
    torch.testing.assert_close(cube[..., :2], volume[:, :4, 2:6, 8:], atol=1e-3, rtol=0)
    assert cube[..., 2:].abs().max() < 1e-3


def test_a_view_that_misses_the_volume_is_empty():
    assert not View(4, np.array([-50.0, 3, 90]), np.eye(3)).read(torch.ones(1, 8, 8, 8)).any()


@given(seeds)
def test_a_point_appears_where_the_view_says_it_does(seed):
    chance = Chance(seed, CPU)
    view = View(16, 30 + chance.offset(3), pose(chance, 1.3, 180, flips=(0, 1, 2))).warped(chance, 0.1)
    positions = view.read(as_tensor(np.indices((60, 60, 60))))
    voxel = chance.numbers.integers(2, 14, 3)
    np.testing.assert_allclose(view.to_patch(as_array(positions[:, *voxel]))[0], voxel, atol=0.25)


def test_blur_is_scipys_gaussian_away_from_the_edges():
    volume = Chance(0, CPU).noise(2, 20, 22, 24)
    expected = ndimage.gaussian_filter(as_array(volume), (0, 1.5, 1.5, 1.5))
    inner = np.s_[:, 7:-7, 7:-7, 7:-7]
    np.testing.assert_allclose(as_array(blur(volume, 1.5)[inner]), expected[inner], atol=1e-3)


@given(st.floats(0.05, 30))
def test_blur_leaves_a_constant_alone(sigma):
    torch.testing.assert_close(blur(torch.ones(1, 5, 6, 7), sigma), torch.ones(1, 5, 6, 7))


def test_grain_has_unit_variance():
    assert grain(Chance(1, CPU), 24, 0.8).std().item() == pytest.approx(1, abs=0.02)


def test_thick_slices_lose_detail_only_across_them():
    stripes = (torch.arange(16.0) % 2).view(1, 16, 1, 1).expand(1, 16, 16, 16)
    torch.testing.assert_close(thick_slices(stripes, 0, 4), torch.full_like(stripes, 0.5))
    torch.testing.assert_close(thick_slices(stripes, 2, 4), stripes)
