import numpy as np
from hypothesis import given

from neurospine.brain.outlining.calibration import calibrated
from Testing.shapes import seeds


@given(seeds)
def test_the_regions_still_nest_and_lose_nothing_that_the_network_was_sure_of(seed):
    probabilities = np.random.default_rng(seed).random((3, 500), np.float32).cumprod(axis=0)
    regions = np.array(calibrated(probabilities))
    assert (np.diff(regions, axis=0) <= 0).all()
    assert (regions[probabilities > 0.5] > 0.5).all()


def test_doubtful_oedema_counts_only_in_thin_slices():
    even = np.array([[0.5], [0], [0]], np.float32)
    assert calibrated(even, slice_mm=5)[0] < 0.5 < calibrated(even, slice_mm=1)[0]


def test_a_doubtful_core_counts_only_in_a_tumour_that_hardly_enhances():
    def core_voxels(enhancement):
        return (calibrated(np.array([[1, 1], [0.9, 0.3], [enhancement, 0]], np.float32))[1] > 0.5).tolist()

    assert core_voxels(0.9) == [True, False]
    assert core_voxels(0.0) == [True, True]
