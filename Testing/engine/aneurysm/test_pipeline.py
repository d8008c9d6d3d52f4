import functools
import json

import numpy as np
import pytest
import SimpleITK as sitk
import torch
from scipy import ndimage

from neurospine import Cancelled, InputError, aneurysm
from neurospine.aneurysm import pipeline
from neurospine.aneurysm.outlining.clicks import reach_mm
from neurospine.images import Grid, Mask, read_image, resample
from neurospine.networks import inference
from Testing import shapes
from Testing.data import data_path
from Testing.engine.aneurysm.sacs import case, case_names, clicks_in, where

CLICK, HEALTHY = (1, 0, 8), (16, 1, 7)

phantom = functools.cache(aneurysm.phantom)


@functools.cache
def plain():
    return aneurysm.segment(phantom().image, CLICK)


def diameter_mm(result):
    (sac,) = result.measurements.aneurysms
    return sac.max_diameter_mm


def changed(function):
    """The phantom, with a function applied to its voxels."""
    voxels = sitk.GetArrayFromImage(phantom().image).astype(np.float32)
    return Grid.of(phantom().image).image(function(voxels).astype(np.float32))


def angiogram(lumen):
    noise = np.random.default_rng(0).normal(0, 0.15, lumen.grid.shape)
    return lumen.grid.image(ndimage.gaussian_filter(lumen.within(lumen.grid.box) + noise, 0.8))


def test_each_click_gives_its_sac_and_two_in_one_sac_give_one():
    result = aneurysm.segment(phantom().image, [*phantom().seeds, (2, 1, 9.5), HEALTHY])
    assert list(result.masks) == ["Aneurysm 1", "Aneurysm 2", "Vessel"]
    assert all(shapes.dice(result.masks[name], truth) > 0.88 for name, truth in phantom().masks.items())
    assert result.grid == Grid.of(phantom().image)
    assert not result.masks["Aneurysm 1"] & result.masks["Vessel"]
    assert result.notes == ["No aneurysm was found at R 16, A 1, S 7 mm."]


@pytest.mark.parametrize("click", [(0, 0, -3), (-9, 3, -16), (21.5, -1.5, 8.5)])
def test_a_click_on_healthy_vessel_finds_no_aneurysm(click):
    result = aneurysm.segment(phantom(aneurysms=0).image, click)
    assert result.headline() == "No aneurysm was found."
    assert result.masks["Vessel"].contains(click)


@pytest.mark.parametrize(
    "function",
    [lambda v: v * 1e-6, lambda v: v * 30 - 70_000, lambda v: (v / 6).clip(40, 255).round()],
    ids=["tiny", "offset", "windowed"],
)
def test_the_intensity_scale_does_not_matter(function):
    assert diameter_mm(aneurysm.segment(changed(function), CLICK)) == pytest.approx(
        diameter_mm(plain()), abs=0.45
    )


def test_bone_and_air_beside_the_sac_are_left_out():
    grid = Grid.of(phantom().image)
    bone, air = (
        where(grid, inside).within(grid.box) for inside in (lambda r, a, s: a < -6, lambda r, a, s: a < -12)
    )
    cta = changed(lambda v: ndimage.gaussian_filter(np.select([air, bone], [-1000, 1200], v / 6 + 25), 0.7))
    assert shapes.dice(aneurysm.segment(cta, CLICK).masks["Aneurysm 1"], phantom().masks["Aneurysm 1"]) > 0.9


def test_thick_oblique_slices_give_the_same_sac_on_their_own_grid():
    grid = shapes.centred_grid(40, (0.5, 0.5, 1.0), (25, -15, 40))
    result = aneurysm.segment(grid.image(resample(phantom().image, grid, outside=100)), CLICK)
    assert result.grid == grid
    assert diameter_mm(result) == pytest.approx(diameter_mm(plain()), abs=0.7)


def test_the_order_of_the_axes_does_not_matter():
    result = aneurysm.segment(sitk.DICOMOrient(phantom().image, "ASR"), CLICK)
    assert shapes.dice(result.masks["Aneurysm 1"].onto(plain().grid), plain().masks["Aneurysm 1"]) > 0.99


def test_voxels_without_a_value_are_background_and_noted():
    def spoil(voxels):
        voxels[:, :40] = np.nan
        voxels[:, 40] = np.inf
        return voxels

    result = aneurysm.segment(changed(spoil), CLICK)
    assert diameter_mm(result) == pytest.approx(diameter_mm(plain()), abs=0.2)
    assert sum("NaN or infinite" in note for note in result.notes) == 1


@pytest.mark.parametrize("radius_mm", [1.2, 14])
def test_tiny_and_giant_sacs_are_found(radius_mm):
    grid = shapes.centred_grid(20 + 3 * radius_mm, (0.25 + radius_mm / 50,) * 3)
    artery_mm, stalk_mm = 1.2 + radius_mm / 12, 0.75 + radius_mm / 7
    axis_mm = -0.95 * radius_mm - artery_mm
    lumen = shapes.ellipsoid(grid, radius_mm) | where(
        grid,
        lambda r, a, s: (
            (a**2 + (s - axis_mm) ** 2 < artery_mm**2)
            | ((r**2 + a**2 < stalk_mm**2) & (s < 0) & (s > axis_mm))
        ),
    )
    image, click = angiogram(lumen), (0, 0, radius_mm / 2)
    assert diameter_mm(aneurysm.segment(image, click)) == pytest.approx(2 * radius_mm, rel=0.06, abs=0.5)
    assert reach_mm(sitk.GetArrayViewFromImage(image), grid, click) > 3 * radius_mm


def test_a_click_in_a_daughter_lobe_gives_both_lobes():
    grid = shapes.centred_grid(32, (0.3, 0.3, 0.3))
    sac = shapes.ellipsoid(grid, 3.5) | shapes.ellipsoid(grid, 1.9, (3, 0, 3.6))
    result = aneurysm.segment(
        angiogram(sac | where(grid, lambda r, a, s: r**2 + (s + 4.4) ** 2 < 3)), (3.3, 0, 4)
    )
    assert shapes.dice(result.masks["Aneurysm 1"], sac) > 0.9


def test_a_sac_that_the_scan_cuts_is_noted():
    top = round(Grid.of(phantom().image).to_index((0, 0, 10))[0])
    assert "reaches the edge of the scan" in aneurysm.segment(phantom().image[:, :, :top], CLICK).notes[0]


def test_clicks_at_the_very_wall_and_neck_are_in_the_result():
    neck = plain().necks["Aneurysm 1"]
    for click in neck.raised(-0.4).origin_ras, plain().measurements.aneurysms[0].lines["Height"][1]:
        result = aneurysm.segment(phantom().image, click)
        assert result.masks["Aneurysm 1"].contains(click)
        assert diameter_mm(result) == pytest.approx(diameter_mm(plain()), abs=0.7)


@pytest.mark.parametrize(
    ("image", "seeds", "reason"),
    [
        (None, (0, 0, 60), "outside the scan, which spans L 22, P 22, I 22 mm to R 22"),
        (None, [CLICK, (12, -12, -12)], "R 12, P 12, I 12 mm is not on a vessel"),
        (None, [], "missing"),
        (None, (1, 2), "not points"),
        (None, (1, 2, np.nan), "not points"),
        (None, "here", "not points"),
        (None, [CLICK] * 51, "at most 50"),
        (sitk.Image([30, 30, 30], sitk.sitkInt16), (-9, -9, 9), "not on a vessel"),
        (sitk.Image([30, 30, 30], sitk.sitkInt16), (9, 9, 9), "It fits as LPS"),
        (sitk.Image([30, 30, 1], sitk.sitkInt16), (0, 0, 0), "single 2D slice"),
        (sitk.Image([30, 30, 3], sitk.sitkInt16), (0, 0, 0), "only 3 mm deep"),
        (Grid((9, 9, 9), (0.5, 0.5, 5)).image(np.ones((9, 9, 9))), (0, 0, 0), "voxels of 5 mm"),
    ],
)
def test_bad_input_is_refused_before_the_network_is_loaded(monkeypatch, image, seeds, reason):
    monkeypatch.setattr(pipeline, "Runner", None)
    with pytest.raises(InputError, match=reason):
        aneurysm.segment(phantom().image if image is None else image, seeds)


def test_progress_rises_and_can_cancel():
    seen = []

    def progress(fraction, step):
        seen.append(fraction)
        if step == "Measuring":
            raise Cancelled

    with pytest.raises(Cancelled):
        aneurysm.segment(phantom().image, [HEALTHY, CLICK], progress=progress)
    assert seen == sorted(seen)


def test_simulated_angiograms_of_other_patients_are_outlined_and_measured():
    cases = [case(name) for name in case_names()]
    results = [aneurysm.segment(each.image, each.seed) for each in cases]
    scores = [shapes.dice(r.masks["Aneurysm 1"], each.sac) for each, r in zip(cases, results, strict=True)]
    errors = [diameter_mm(r) - each.facts["max_diameter_mm"] for each, r in zip(cases, results, strict=True)]
    assert np.mean(scores) > 0.92
    assert min(scores) > 0.7
    assert np.abs(errors).mean() < 0.35


def test_the_place_of_the_click_hardly_matters():
    each = case("C0029")  # It has two lobes.
    diameters = [diameter_mm(aneurysm.segment(each.image, click)) for click in clicks_in(each.sac, 4, 2)]
    assert np.ptp(diameters) < 0.04 * np.mean(diameters)


@pytest.mark.parametrize("in_float32", [False, True])
def test_bends_of_the_real_carotid_are_not_taken_for_sacs(monkeypatch, in_float32):
    if in_float32:
        monkeypatch.setattr(inference, "precision", lambda device: torch.float32)
    image = read_image(data_path("aneurysm/real/volvis.nii.gz"))
    bends = clicks_in(Mask.from_image(image > 200), 12)[[1, 4, 11]]
    assert aneurysm.segment(image, bends).headline() == "No aneurysm was found."


def test_the_real_angiogram_gives_one_round_sac_under_the_click():
    click = json.loads(data_path("aneurysm/real/volvis.json").read_text())["seed_ras"]
    result = aneurysm.segment(read_image(data_path("aneurysm/real/volvis.nii.gz")), click)
    (sac,) = result.measurements.aneurysms
    assert result.masks[sac.name].contains(click)
    assert 12 < sac.max_diameter_mm < 15
    assert sac.neck_diameter_mm < sac.width_mm
    assert sac.non_sphericity < 0.25
