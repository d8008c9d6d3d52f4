import json
import math
import shutil
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given, settings, strategies
from monai.networks.nets import DynUNet

from neurospine import InputError
from neurospine.images.boxes import box_between, box_shape
from neurospine.networks import (
    Model,
    Runner,
    choose_models,
    inference,
    nested_probabilities,
    shipped_model,
    unet,
)
from neurospine.networks.model import CARD_FILE, SHIPPED_MODELS
from neurospine.networks.tiles import tiles

MODEL = shipped_model("brain-locate")


def channels(shape=(32, 32, 32)):
    return np.random.default_rng(0).random((4, *shape), np.float32)


@pytest.fixture
def in_float32(monkeypatch):
    monkeypatch.setattr(inference, "precision", lambda device: torch.float32)


@pytest.fixture
def a_model_folder(tmp_path):
    return shutil.copytree(MODEL.folder, tmp_path / "model")


@pytest.mark.usefixtures("in_float32")
@pytest.mark.parametrize("name", [folder.name for folder in SHIPPED_MODELS.iterdir() if folder.is_dir()])
def test_a_shipped_network_gives_the_same_with_batch_norm_folded_and_has_a_card(name):
    model = shipped_model(name)
    inputs = channels()[: len(model.inputs)]
    plain = unet.load(model)(torch.tensor(inputs[None].tolist()))[0].tolist()
    np.testing.assert_allclose(Runner("cpu").run(model, inputs), plain, atol=2e-3)
    assert "non-commercial" in (model.folder / CARD_FILE).read_text("utf-8")


@pytest.mark.usefixtures("in_float32")
@pytest.mark.parametrize("shape", [(32, 32, 32), (80, 96, 112), (48, 144, 128)])
def test_monais_dynunet_loads_our_weights_and_gives_what_we_do_in_slabs(shape):
    theirs = DynUNet(3, 4, 2, [3] * 5, [1, 2, 2, 2, 2], [2] * 4, MODEL.filters, norm_name="batch").eval()
    assert not theirs.load_state_dict(unet.load(MODEL).state_dict(), strict=False).unexpected_keys
    with torch.inference_mode():
        expected = np.from_dlpack(theirs(torch.from_dlpack(channels(shape)[None]))[0])
    np.testing.assert_allclose(Runner("cpu").run(MODEL, channels(shape)), expected, atol=2e-3)


@settings(max_examples=8)
@given(strategies.tuples(*[strategies.integers(8, 30).map(lambda half: 2 * half)] * 3))
def test_any_even_sides_give_the_same_in_slabs_as_at_once(shape):
    network, images = unet.load(MODEL), torch.from_dlpack(channels(shape)[None])
    with mock.patch.object(unet, "_SLAB_VOXELS", 1), torch.inference_mode():
        torch.testing.assert_close(network.forward_in_slabs(images), network(images), atol=1e-3, rtol=0)


@given(strategies.tuples(*[strategies.integers(1, 14)] * 3), strategies.integers(64**3, 128**3))
def test_tiles_cover_every_voxel_once_and_fit_the_limit(sixteens, limit):
    covered = np.zeros(sixteens, int)
    for seen, kept in tiles(box_between((0, 0, 0), np.multiply(sixteens, 16)), limit):
        assert math.prod(box_shape(seen)) <= limit
        assert all(side.start % 16 == side.stop % 16 == 0 for side in (*seen, *kept))
        covered[tuple(slice(side.start // 16, side.stop // 16) for side in kept)] += 1
    assert (covered == 1).all()


def test_each_tile_lands_where_it_came_from(monkeypatch):
    monkeypatch.setattr(inference, "forward", lambda model, tile, device: tile[:2])
    inputs, steps = channels((96, 80, 112)), []
    logits = Runner("cpu", max_tile_voxels=64**3).run(
        MODEL, inputs, lambda fraction, step: steps.append(fraction)
    )
    np.testing.assert_array_equal(logits, inputs[:2])
    assert len(steps) > 4


def test_flipped_and_read_only_arrays_cross_without_torchs_numpy_bridge(monkeypatch):
    flipped = channels()[:, ::-1]
    expected = Runner("cpu").run(MODEL, flipped.copy())
    flipped.flags.writeable = False
    monkeypatch.setattr(torch, "from_numpy", None)
    monkeypatch.setattr(torch.Tensor, "numpy", None)
    logits = Runner("cpu").run(MODEL, flipped)
    np.testing.assert_array_equal(logits, expected)
    assert logits.flags.writeable


@pytest.mark.parametrize("fault", ["out of memory", "overflowed"])
def test_after_a_gpu_failure_the_cpu_does_the_work_and_a_note_says_so(monkeypatch, fault):
    expected, on_cpu = Runner("cpu").run(MODEL, channels()), inference.forward

    def failing_gpu(model, inputs, device):
        if device == "cuda" and fault == "out of memory":
            raise torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")
        return on_cpu(model, inputs, "cpu") * (np.inf if device == "cuda" else 1)

    monkeypatch.setattr(inference, "cuda_present", lambda: True)
    monkeypatch.setattr(inference, "forward", failing_gpu)
    runner = Runner()
    for _ in range(2):
        np.testing.assert_array_equal(runner.run(MODEL, channels()), expected)
    (note,) = runner.notes
    assert fault in note
    assert runner.device_description.startswith("cpu")


def test_asking_for_a_gpu_that_is_not_there_is_refused(monkeypatch):
    monkeypatch.setattr(inference, "cuda_present", lambda: False)
    with pytest.raises(InputError, match="no CUDA GPU"):
        Runner("cuda")


@pytest.mark.parametrize(
    ("flags", "dtype"), [({"avx2": True}, torch.float32), ({"avx512_bf16": True}, torch.bfloat16)]
)
def test_bfloat16_is_used_only_where_the_processor_has_it(monkeypatch, flags, dtype):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: flags, raising=False)
    assert inference.precision("cpu") == dtype


def test_conditional_logits_give_nested_probabilities():
    assert nested_probabilities(np.array([[0, 200], [0, 200], [200, -200]], np.float32)).tolist() == [
        [0.5, 1],
        [0.25, 1],
        [0.25, 0],
    ]


@pytest.mark.parametrize(
    "damage", [lambda content: content[:-100], lambda content: b"<html>Not found</html>"]
)
def test_a_damaged_weight_file_is_named(a_model_folder, damage):
    path = a_model_folder / "weights.safetensors"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"weights\.safetensors is missing, cut short or not a model"):
        Model.open(a_model_folder)


def test_weights_of_another_shape_are_refused(a_model_folder):
    path = a_model_folder / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"filters": [8, 16, 32, 64, 128]}))
    with pytest.raises(InputError, match="another network"):
        Runner("cpu").run(Model.open(a_model_folder), channels())


def test_a_users_model_replaces_only_the_shipped_one_of_its_name(a_model_folder):
    locate, refine = choose_models(["brain-locate", "brain-refine"], [a_model_folder])
    assert (locate.folder, refine) == (a_model_folder, shipped_model("brain-refine"))
    with pytest.raises(InputError, match="holds a brain-locate model"):
        choose_models(["spine"], [a_model_folder])
