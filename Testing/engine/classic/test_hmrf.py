import itertools
import sys

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from neurospine import InputError
from neurospine.classic import hmrf
from neurospine.classic.hmrf.estimators import ESTIMATORS
from neurospine.classic.hmrf.field import Field
from neurospine.classic.hmrf.mixture import Mixture, Sample
from Testing.shapes import seeds

every_method = pytest.mark.parametrize("method", ESTIMATORS)
shapes = strategies.lists(strategies.integers(1, 9), min_size=2, max_size=3).map(tuple)


def mixture(means, deviations, weights):
    return Mixture(*(np.array(each, float) for each in (means, deviations, weights)))


def histogram_of(truth):
    values = np.arange(256.0)
    density = truth.weights @ np.exp(-truth.costs(values))
    return Sample(values, density / density.sum(), 1.0)


def rings(shape, noise, seed=0):
    """Three nested classes at 0, 100 and 200, and their noisy image."""
    radius = np.linalg.norm(
        np.stack(np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij")), axis=0
    )
    truth = (radius < 0.95).astype(np.uint8) + (radius < 0.6)
    return truth, 100.0 * truth + np.random.default_rng(seed).normal(0, noise, shape)


def random_field(shape, seed, with_prior, with_edges):
    random = np.random.default_rng(seed)
    classes = mixture(random.uniform(60, 200, 3), random.uniform(15, 60, 3), [1 / 3] * 3)
    field = Field(
        random.integers(0, 256, shape, np.uint8),
        random.uniform(0.5, 5, len(shape)),
        random.uniform(0, 3),
        random.random(shape) < 0.85,
        random.normal(0, 1, (3, *shape)).astype(np.float32) if with_prior else None,
        random.random(shape, np.float32) if with_edges else None,
    )
    field.start_from(classes[random.permutation(3)])
    return field, classes


@given(shapes, seeds, strategies.booleans(), strategies.booleans())
def test_no_step_of_map_raises_the_energy(shape, seed, with_prior, with_edges):
    energies = []
    for steps in range(7):
        field, classes = random_field(shape, seed, with_prior, with_edges)
        field.settle(classes, max_steps=steps)
        energies.append(field.energy(classes))
    assert all(later <= earlier + 1e-3 for earlier, later in itertools.pairwise(energies))


@settings(max_examples=12)
@given(seeds, strategies.booleans(), strategies.booleans())
def test_map_ends_where_no_single_voxel_can_lower_the_energy(seed, with_prior, with_edges):
    field, classes = random_field((3, 4, 5), seed, with_prior, with_edges)
    field.settle(classes)
    lowest, settled = field.energy(classes), field.labels.copy()
    free = field._free.reshape(field._shape)[field._inner]
    for voxel, label in itertools.product(map(tuple, np.argwhere(free)), range(3)):
        field.labels[voxel] = label
        assert field.energy(classes) >= lowest - 1e-2
        field.labels[voxel] = settled[voxel]


def test_the_energy_is_the_gaussian_costs_plus_penalties_that_fall_with_distance():
    levels = np.array([[10, 10], [10, 22]], np.uint8)
    field, classes = Field(levels, (4, 1), 2.0, np.ones((2, 2), bool)), mixture([10, 20], [1, 1], [0.5, 0.5])
    field.start_from(classes)
    assert field.energy(classes) == pytest.approx(2**2 / 2 + 2.0 + 2.0 / 4)


@every_method
def test_a_known_mixture_is_recovered(method):
    truth = mixture([50, 120, 200], [12, 18, 10], [0.5, 0.3, 0.2])
    sample = histogram_of(truth)
    found = ESTIMATORS[method](sample, sample.even_start(3), np.random.default_rng(0)).darkest_first()
    assert found.means == pytest.approx(truth.means, abs=1)
    assert found.deviations == pytest.approx(truth.deviations, rel=0.06)
    assert found.weights == pytest.approx(truth.weights, abs=0.02)


@every_method
@settings(max_examples=8)
@given(seeds)
def test_no_estimator_ends_worse_than_its_start(method, seed):
    random = np.random.default_rng(seed)
    truth, start = (mixture(random.uniform(0, 255, 3), random.uniform(3, 40, 3), [1 / 3] * 3) for _ in "ab")
    sample = histogram_of(truth)
    assert sample.misfit(ESTIMATORS[method](sample, start, random)) <= sample.misfit(start) + 1e-9


@pytest.mark.parametrize("seed", range(5))
def test_annealing_escapes_a_bad_start_that_traps_em(seed):
    sample = histogram_of(mixture([40, 160, 215], [8, 8, 8], [0.6, 0.2, 0.2]))
    bad_start = mixture([35, 45, 190], [8, 8, 30], [0.3, 0.3, 0.4])
    trapped, escaped = (
        ESTIMATORS[method](sample, bad_start, np.random.default_rng(seed)).darkest_first()
        for method in ("hmrf-em", "hmrf-msa-em")
    )
    assert trapped.means[1] < 50
    assert escaped.means == pytest.approx([40, 160, 215], abs=0.5)


@every_method
@pytest.mark.parametrize("shape", [(96, 96), (1, 96, 96), (24, 40, 40)])
def test_the_field_labels_a_noisy_image_far_better_than_thresholds(method, shape):
    truth, image = rings([side for side in shape if side > 1], noise=35)
    found = hmrf.fit(image.reshape(shape), [1] * len(shape), 3, method=method)
    assert np.mean(found.labels.squeeze() != truth) < np.mean(np.digitize(image, [50, 150]) != truth) / 3
    assert found.mixture.means == pytest.approx([0, 100, 200], abs=8)


def test_a_large_image_is_estimated_on_some_slices_and_labelled_whole():
    truth, image = rings((90, 120, 120), noise=25)
    assert np.mean(hmrf.fit(image.astype(np.int16), (2, 1, 1), 3).labels == truth) > 0.99


def test_thick_slices_are_tied_less_than_thin_ones():
    image = np.random.default_rng(0).normal(0, 45, (12, 40, 40)) + 100 * (np.arange(12) % 2)[:, None, None]
    truth = np.broadcast_to((np.arange(12) % 2)[:, None, None], image.shape)
    thick, thin = (np.mean(hmrf.fit(image, (mm, 1, 1), 2).labels == truth) for mm in (8, 1))
    assert thick > 0.98 > thin


@every_method
def test_a_seed_repeats_its_result(method):
    first, second = (hmrf.fit(rings((48, 48), 50)[1], (1, 1), 3, method=method, seed=5) for _ in "ab")
    assert np.array_equal(first.labels, second.labels)
    assert np.array_equal(first.mixture.means, second.mixture.means)


def test_voxels_outside_take_no_part():
    truth, image = rings((64, 64), 10)
    found = hmrf.fit(np.where(truth, image, 1e6), (1, 1), 2, where=truth > 0)
    assert np.array_equal(found.labels, np.where(truth, truth - 1, hmrf.OUTSIDE))


def test_the_intensities_correct_a_misplaced_prior_whichever_class_is_brighter():
    columns = np.broadcast_to(np.arange(40), (30, 40))
    image = np.where(columns < 20, 200, 0) + np.random.default_rng(0).normal(0, 10, columns.shape)
    logits = (columns - 21.5).astype(np.float32) / 2
    found = hmrf.fit(image, (1, 1), 2, where=abs(logits) < 5, log_prior=np.stack([-logits, logits]) / 2)
    assert np.array_equal(found.labels, columns >= 20)


def test_an_edge_map_saves_a_thin_line_from_being_smoothed_away():
    image = np.random.default_rng(0).normal(0, 30, (40, 60))
    image[:, 40:] += 100
    image[:, 10] = 80
    edges = np.zeros(image.shape, np.float32)
    edges[:, 10] = 1
    smoothed, kept = (hmrf.fit(image, (1, 1), 2, smoothing=3, edges=given).labels for given in (None, edges))
    assert kept[:, 10].all()
    assert hmrf.fit(image, (1, 1), 2, smoothing=3, edges=0 * edges).labels.tolist() == smoothed.tolist()
    image[::2, 10] = 45
    assert not hmrf.fit(image, (1, 1), 2, smoothing=3).labels[:, 10].any()
    assert hmrf.fit(image, (1, 1), 2, smoothing=3, edges=edges).labels[1::2, 10].all()


@every_method
@pytest.mark.parametrize("image", [np.zeros((5, 5)), np.eye(6, dtype=np.uint8), np.array([[3.0]])])
def test_images_with_fewer_values_than_classes_keep_equal_values_together(method, image):
    labels = hmrf.fit(image, (1, 1), 3, method=method, smoothing=0).labels
    assert len(set(zip(image.flat, labels.flat, strict=True))) == len(set(image.flat))


def test_methods_are_known_as_typed_and_bad_settings_are_refused():
    assert hmrf.check_method(" HMRF_MSA em") == "hmrf-msa-em"
    for options in {"method": "k-means"}, {"classes": 1}, {"where": np.zeros((4, 4), bool)}:
        with pytest.raises(InputError):
            hmrf.fit(np.eye(4), (1, 1), **{"classes": 2} | options)


def test_slabs_leave_no_seam(monkeypatch):
    image = rings((90, 120, 120), noise=35)[1].astype(np.int16)
    whole = hmrf.fit(image, (1, 1, 1), 3, method="hmrf-em").labels
    monkeypatch.setattr(sys.modules[hmrf.fit.__module__], "_SLAB_VOXELS", 10 * 120 * 120)
    assert np.mean(hmrf.fit(image, (1, 1, 1), 3, method="hmrf-em").labels != whole) < 2e-4
