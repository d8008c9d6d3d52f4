import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import SimpleITK as sitk
import torch

from neurospine import InputError, brain
from neurospine.images import Mask
from neurospine.networks import Runner, choose_models, inference, segresnet, shipped_model
from Testing.shapes import dice

reads_bundles = pytest.mark.skipif(torch.__version__ < "2.6", reason="a bundle is refused before torch 2.6")


class RunsCode:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.fixture(scope="module")
def a_phantom():
    return brain.phantom()


def write_bundle(folder, stored):
    """The published bundle's layout, with other weights."""
    (folder / "models").mkdir(parents=True)
    torch.save(stored, folder / "models" / "model.pt")
    return folder


def biased_copy(folder, name, logit):
    shutil.copytree(shipped_model(name).folder, folder)
    weights = safetensors.numpy.load_file(folder / "weights.safetensors")
    weights["output_block.conv.conv.bias"] += logit
    safetensors.numpy.save_file(weights, folder / "weights.safetensors")
    return folder


@reads_bundles
@pytest.mark.parametrize("wrapped", [False, True])
def test_the_bundles_own_network_runs_from_either_layout_of_its_weights(tmp_path, wrapped):
    network = segresnet.build().eval()
    write_bundle(tmp_path, {"model": network.state_dict()} if wrapped else network.state_dict())
    channels = np.random.default_rng(0).random((4, 16, 32, 48), np.float32)
    logits = Runner("cpu", max_tile_voxels=1).run(choose_models(brain.MODELS, [tmp_path])[1], channels)
    np.testing.assert_allclose(logits, network(torch.tensor(channels[None].tolist()))[0].tolist(), atol=1e-3)


def test_the_bundle_gets_its_own_channel_order_and_axes_and_its_regions_come_back(
    tmp_path, a_phantom, monkeypatch
):
    ours, shapes = inference.forward, []

    def by_intensity(model, channels, device):
        """Outputs TC, WT and ET from the inputs T1c, T1, T2 and FLAIR."""
        if model.name != "brats_mri_segmentation":
            return ours(model, channels, device)
        shapes.append(channels.shape)
        t1c, _, _, flair = channels
        return 9 * np.stack([t1c - 2.5, flair - 1.8, t1c - 2.5])

    monkeypatch.setattr(inference, "forward", by_intensity)
    result = brain.segment(**a_phantom.images, models=[write_bundle(tmp_path, {})], device="cpu")
    assert shapes == [(4, 240, 240, 160)]
    assert dice(result.masks["ET"], a_phantom.masks["ET"]) > 0.9
    assert dice(result.masks["WT"], a_phantom.masks["WT"]) > 0.9
    assert list(result.provenance.models) == ["brain-locate", "brats_mri_segmentation"]
    with pytest.raises(InputError, match="Add T1 and T2"):
        brain.segment(t1c=a_phantom.images["t1c"], flair=a_phantom.images["flair"], models=[tmp_path])


@reads_bundles
def test_loading_a_model_runs_none_of_its_code(tmp_path):
    bundle = write_bundle(tmp_path / "bundle", {"model": RunsCode(tmp_path / "ran")})
    (bundle / "configs").mkdir()
    (bundle / "configs/inference.json").write_text(json.dumps({"network": f"$open('{tmp_path}/ran', 'w')"}))
    with pytest.raises(InputError, match="holds more than the weights"):
        Runner("cpu").run(choose_models(brain.MODELS, [bundle])[1], np.zeros((4, 16, 16, 16), np.float32))
    assert not (tmp_path / "ran").exists()


def test_an_ensemble_gives_the_mean_of_its_members_and_records_each(tmp_path):
    runner, channels = Runner("cpu"), np.zeros((2, 32, 32, 32), np.float32)
    (ensemble,) = choose_models(["aneurysm"], ["shipped", biased_copy(tmp_path / "a", "aneurysm", 4)])
    together = runner.run(ensemble, channels)
    assert list(runner.checksums) == ["aneurysm", "aneurysm 2"]
    np.testing.assert_allclose(together, runner.run(shipped_model("aneurysm"), channels) + 2, atol=0.2)


def test_passes_that_disagree_get_a_note_and_those_that_agree_do_not(tmp_path, a_phantom):
    def disputed(**options):
        return [note for note in brain.segment(**a_phantom.images, **options).notes if "disagree" in note]

    assert not disputed(thorough=True)
    assert "tumour core" in " ".join(
        disputed(models=["shipped", biased_copy(tmp_path / "a", "brain-refine", -30)])
    )


def test_a_thorough_run_of_a_mirrored_study_is_the_mirror_image(a_phantom):
    mirrored = {
        name: sitk.Flip(image, [True, False, False], True) for name, image in a_phantom.images.items()
    }
    first, second = (
        brain.segment(**images, thorough=True).masks["ET"] for images in (a_phantom.images, mirrored)
    )
    assert (
        dice(first, Mask.from_image(sitk.Flip(second.image(), [True, False, False], True)).onto(first.grid))
        > 0.99
    )
