"""Every seeded method through the one interface, on shapes with known answers and on a real glioma."""

import importlib.util
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from neurospine import InputError
from neurospine.classic.seeded import METHODS, Method, find_method, outline, stroke
from neurospine.classic.seeded.patch import working_grid
from neurospine.images import Grid, Mask
from Testing import data
from Testing.benchmarks import _reader
from Testing.shapes import block, centred_grid, dice, ellipsoid, grids, seeds, triples

GRID = centred_grid(50, (1.0, 1.0, 2.0), (10, -15, 20))
LESION = ellipsoid(GRID, (13, 10, 9))
TWIN = ellipsoid(GRID, (4, 4, 4), (0, 18, 0))
INSIDE, OUTSIDE = stroke([(-8, 0, 0), (8, 0, 0)]), stroke([(-10, -16, 0), (10, -16, 0)])


def scan_of(mask, step=60, seed=0, noise=8):
    values = (
        100
        + step * mask.within(mask.grid.box)
        + np.random.default_rng(seed).normal(0, noise, mask.grid.shape)
    )
    return mask.grid.image(values.astype(np.float32))


@cache
def glioma():
    images = data.brain_pack("validation", data.brain_names("validation")[0])
    lesion = Mask.from_image(images["labels"]).parts()[0]
    return list(data.sequences_of(images).values()), lesion, _reader.strokes(lesion)


@pytest.mark.parametrize("step", [60, -60], ids=["bright", "dark"])
@pytest.mark.parametrize("method", METHODS)
def test_each_method_outlines_the_marked_lesion_and_not_its_twin(method, step):
    found = outline([scan_of(LESION | TWIN, step)], inside=INSIDE, outside=OUTSIDE, method=method)
    assert dice(found, LESION) > 0.85
    assert not found & TWIN


@pytest.mark.parametrize("method", METHODS)
def test_each_method_outlines_a_real_glioma_from_strokes(method):
    images, lesion, (inside, outside) = glioma()
    found = outline(images, inside=inside, outside=outside, within=Mask.from_image(images[0]), method=method)
    assert dice(found, lesion) > 0.7


@pytest.mark.parametrize("method", METHODS)
def test_each_method_takes_one_slice_without_noise(method):
    disc = ellipsoid(Grid((48, 48, 1), origin=(-24, -24, 0)), (13, 10, 9))
    found = outline([scan_of(disc, noise=0)], inside=INSIDE, outside=OUTSIDE, method=method)
    assert dice(found, disc) > 0.8


@pytest.mark.parametrize("method", [key for key, each in METHODS.items() if each.needs_outside])
def test_a_classifier_refuses_seeds_of_one_kind(method):
    with pytest.raises(InputError, match=r"both inside and outside.*Add some outside"):
        outline([scan_of(LESION)], inside=INSIDE, method=method)
    with pytest.raises(InputError, match="Add some inside"):
        outline([scan_of(LESION)], outside=OUTSIDE, method=method)


@pytest.mark.parametrize("given", [{"inside": (0, 0, 0)}, {"box_ras": [(17, 14, 13), (-17, -14, -13)]}])
def test_a_click_or_a_box_is_enough_for_the_automatic_choice(given):
    assert dice(outline([scan_of(LESION)], **given), LESION) > 0.9


def test_a_lesion_that_only_the_second_image_shows_is_found_on_the_first_one_s_grid():
    other = centred_grid(60, (1.5, 1.5, 1.5))
    images = [scan_of(LESION, step=0), scan_of(ellipsoid(other, (13, 10, 9)))]
    assert dice(outline(images, inside=INSIDE), LESION) > 0.9


def test_a_lesion_that_goes_on_past_the_first_box_is_not_cut_short():
    lesion = ellipsoid(centred_grid(140, (2, 2, 2)), (50, 15, 15))
    assert dice(outline([scan_of(lesion)], inside=(30, 0, 0)), lesion) > 0.9


def test_a_box_bounds_the_outline():
    grid = centred_grid(50)
    lesion = ellipsoid(grid, (13, 10, 9))
    found = outline([scan_of(lesion)], inside=(-5, 0, 0), box_ras=[(-20, -20, -20), (0, 20, 20)])
    assert found.contains((-1, 0, 0))
    assert not found.contains((2, 0, 0))


def test_holes_are_filled_unless_the_lesion_may_be_hollow():
    shell = LESION - ellipsoid(GRID, (5, 4, 4))
    marks = {"inside": stroke([(9, -2, 0), (9, 2, 0)])}
    assert outline([scan_of(shell)], **marks).contains((0, 0, 0))
    assert not outline([scan_of(shell)], **marks, solid=False).contains((0, 0, 0))


def test_a_new_method_is_one_function():
    brightest = Method("Brightest", lambda patch: patch.values[0] > 2)
    assert dice(outline([scan_of(LESION)], inside=(0, 0, 0), method=brightest), LESION) > 0.9


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"inside": (0, 0, 400)}, "inside seed at R 0, A 0, S 400 mm lies outside the scan"),
        ({"inside": INSIDE, "outside": (400, 0, 0)}, "outside seed at .* lies outside the scan"),
        ({"inside": (0, 0)}, "not points"),
        ({"inside": (0, 0, np.nan)}, "not points"),
        ({"inside": (0, 0, 0), "outside": (0, 0, 0)}, "both inside and outside"),
        ({}, "Say where the lesion is"),
        ({"box_ras": [(-9, -9, -9), (9, 9, 9)], "method": "snake"}, "starts from a seed"),
        ({"box_ras": [(200, 200, 200), (210, 210, 210)]}, "box lies outside the scan"),
        ({"box_ras": (1, 2, 3)}, "two opposite corners"),
        ({"inside": (15, 0, 0), "box_ras": [(-5, -5, -5), (5, 5, 5)]}, "outside the box"),
        ({"inside": INSIDE, "method": "magic"}, "no method 'magic'.*level-set"),
    ],
)
def test_what_cannot_be_used_is_refused_with_its_cause(given, cause):
    with pytest.raises(InputError, match=cause):
        outline([scan_of(LESION)], **given)


def test_a_blank_place_is_refused():
    with pytest.raises(InputError, match="blank"):
        outline([scan_of(LESION, step=0, noise=0)], inside=INSIDE)


def test_a_missing_package_is_named_with_how_to_install_it(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install scikit-learn"):
        outline([scan_of(LESION)], inside=INSIDE, outside=OUTSIDE, method="svm")


@pytest.mark.parametrize(
    ("typed", "key"), [("Level_Set", "level-set"), ("KMeans", "k-means"), (" self-organizing map", "som")]
)
def test_a_method_is_found_as_people_type_it(typed, key):
    assert find_method(typed) is METHODS[key]


def test_a_large_fine_scan_is_worked_on_coarsely_over_the_same_box():
    region = Grid((400, 400, 30), (0.4, 0.4, 5.0))
    grid = working_grid(region)
    assert np.prod(grid.size) <= 150_000
    assert grid.size[2] == 30
    assert np.allclose(grid.corners_ras(), region.corners_ras())


@settings(max_examples=40)
@given(grids, seeds, strategies.sampled_from(list(METHODS)), triples(-5, 5))
def test_on_any_scan_the_outline_obeys_the_seeds_and_repeats(grid, seed, method, click):
    noise = [scan_of(Mask.empty(grid), seed=seed)]
    corner = block(grid, (0, 0, 0), (2, 2, 2))
    found = outline(noise, inside=click, outside=corner, method=method)
    assert found.contains(click)
    assert not found & corner
    assert found == outline(noise, inside=click, outside=corner, method=method)
