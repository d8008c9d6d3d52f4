import functools

import numpy as np
import pytest
import SimpleITK as sitk
import torch

from neurospine.aneurysm import inputs as aneurysm_inputs
from neurospine.brain.outlining.channels import BrainStatistics, locate_input, stacked
from neurospine.images import Grid, Mask, Scan
from neurospine.networks import shipped_model
from neurospine.spine import inputs as spine_inputs
from neurospine.training.chance import Chance
from neurospine.training.recipes import RECIPES
from neurospine.training.recipes.aneurysm import click_channel
from neurospine.training.recipes.brain_locate import foreground_scaled
from neurospine.training.recipes.spine import scaled_ct
from neurospine.training.simulate import head, lesions
from neurospine.training.tensors import as_array, as_tensor
from Testing.engine.training import shapes

CPU = torch.device("cpu")


def skull_on():
    case = shapes.glioma(tumour=False)
    scalp = sitk.Cast(case["brain"] == 0, sitk.sitkInt16) * 600
    return case | {name: case[name] + scalp for name in ("t1", "t1c", "t2", "flair")}


CASES = {
    "brain-refine": [shapes.glioma],
    "brain-locate": [shapes.glioma, skull_on],
    "aneurysm": [shapes.aneurysm, functools.partial(shapes.aneurysm, with_image=False)],
    "spine": [shapes.spine, functools.partial(shapes.spine, with_ct=False)],
}


@functools.cache
def recipe(name, device=CPU):
    return RECIPES[name](CASES[name], device)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
@pytest.mark.parametrize("name", CASES)
def test_samples_fit_the_network_nest_and_repeat_with_their_seed(name, device):
    model, device = shipped_model(name), torch.device(device)
    source = recipe(name) if device == CPU else recipe(name, device)
    for seed in range(25):
        image, target, weight = sample = source.draw(Chance(seed, device), 32)
        assert (image.shape, len(target)) == ((len(model.inputs), 32, 32, 32), len(model.outputs))
        assert all(part.isfinite().all() for part in sample)
        regions = target[: len(source.regions)]
        assert -1e-3 < regions.min() <= regions.max() < 1.001
        assert (regions[1:] <= regions[:-1] + 0.01).all()
        assert weight.min() > -1e-3
    torch.testing.assert_close(source.draw(Chance(seed, device), 32), sample)
    assert not torch.equal(source.draw(Chance(0, device), 32).image, image)


def test_the_locating_network_gets_the_input_that_inference_gives_it():
    channels = np.random.default_rng(0).gamma(2, 100, (4, 8, 8, 8)).astype(np.float32)
    channels[2] = 0
    np.testing.assert_allclose(
        as_array(foreground_scaled(as_tensor(channels))), locate_input(channels), rtol=1e-4
    )


def test_ct_is_scaled_as_at_inference():
    hu = np.linspace(-3000, 4000, 50, dtype=np.float32)
    np.testing.assert_allclose(as_array(scaled_ct(as_tensor(hu))), spine_inputs.network_input(hu), rtol=1e-5)


def test_the_edge_network_gets_the_z_scores_that_inference_gives_it():
    hu = as_array(next(recipe("spine").examples(32)).image.sinh()) * 250
    edges = next(RECIPES["ct-edges"](CASES["spine"], CPU).examples(32))
    np.testing.assert_allclose(as_array(edges.image), spine_inputs.edge_input(hu), atol=0.01)


def test_a_click_is_drawn_as_at_inference():
    view, click = aneurysm_inputs.view_around((5, 6, 7), 20), (4, 8, 10)
    levels = aneurysm_inputs.Levels(dark=0, bright=1, peak=1, noise=0)
    expected = aneurysm_inputs.network_input(np.zeros(view.shape, np.float32), view, levels, click)[1:]
    np.testing.assert_allclose(as_array(click_channel(64, view.to_index(click), CPU)), expected, atol=1e-5)


def test_the_refining_network_gets_the_z_scores_that_inference_gives_it():
    case = shapes.glioma(spacing_mm=1)
    scans = {name: Scan(case[name], name) for name in ("t1", "t1c", "t2", "flair")}
    brain, grid = Mask.from_image(case["brain"]), Grid.of(case["labels"])
    expected = BrainStatistics.of(scans, brain).refine_input(stacked(scans, grid), brain.within(grid.box))
    image, target, _ = next(RECIPES["brain-refine"]([lambda: case], CPU).examples(96))
    enhancing = sitk.GetArrayFromImage(case["labels"]) == 3
    sampled = image[:, target[2] > 0.99].mean(1)
    np.testing.assert_allclose(as_array(sampled), expected[:, enhancing].mean(1), atol=0.01)


def test_each_vertebras_voxels_point_to_its_centre_and_know_its_level():
    _, target, weight = next(recipe("spine").examples(64))
    votes = as_tensor(np.indices((64, 64, 64))) + 16 * target[2:5]
    levels = (13 + 6 * target[5]).round()
    for level, height in (20, 31.5), (21, 31.5 - 30 / 1.25):
        own = votes[:, (levels == level) & (weight[2] > 0)].T
        assert len(own) > 10_000
        np.testing.assert_allclose(as_array(own), np.broadcast_to([height, 31.5, 31.5], own.shape), atol=0.01)


def test_the_click_is_in_the_sac_and_blood_is_at_one():
    image, target, _ = next(recipe("aneurysm").examples(64))
    assert target[1].flatten()[image[1].argmax()] > 0.9
    assert image[0][target[1] > 0.99].mean().item() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_a_grafted_focus_has_the_asked_size_and_place_and_enhances(seed):
    z, y, x = as_tensor(np.indices((64, 64, 64))) - 32
    regions = torch.stack([(z * z + y * y + x * x < radius**2).float() for radius in (26, 18, 18)])
    donor = lesions.miniature(2 * regions[[0, 2, 0, 0]], regions)
    images, labels = torch.zeros(4, 48, 48, 48), torch.zeros(3, 48, 48, 48)
    lesions.graft_focus(
        Chance(seed, CPU), images, labels, torch.ones(1, 48, 48, 48), donor, np.array([14, 24, 33]), 12
    )
    core = labels[1] > 0.5
    np.testing.assert_allclose(as_array(core.nonzero().float().mean(0)), [14, 24, 33], atol=0.6)
    assert (core.sum().item() * 6 / np.pi) ** (1 / 3) == pytest.approx(12, rel=0.15)
    assert images[lesions.T1C][core].mean() > 1


def test_plaques_keep_to_white_matter_are_bright_on_flair_and_do_not_enhance():
    images, white = torch.zeros(4, 48, 48, 48), torch.zeros(1, 48, 48, 48)
    white[..., :24] = 1
    plaques = lesions.add_plaques(Chance(0, CPU), images, white, 1)[0] > 0.9
    assert plaques.sum() > 100
    assert images[..., 30:].abs().max() < 1e-3
    assert images[lesions.FLAIR][plaques].min() > 0 > images[lesions.T1C][plaques].max()


def test_a_head_is_wrapped_around_a_brain_that_lies_elsewhere():
    brain = torch.zeros(1, 48, 48, 48)
    brain[:, 12:32, 14:34, 14:34] = 1
    (field,) = head.fit_head(brain.roll(4, 1), [brain])
    np.testing.assert_allclose(field[:, 3, 3, 3], [4, 0, 0], atol=0.7)
