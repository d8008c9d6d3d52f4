"""Choosing models in a panel, as `--model` does."""

import json
import shutil

import pytest
from safetensors.numpy import load_file, save_file

from neurospine import aneurysm
from neurospine.images import write_image
from neurospine.networks import Model, shipped_model
from neurospine.networks.choice import SHIPPED
from neurospine.networks.model import WEIGHTS_FILE
from Testing.standin import user

OURS = shipped_model(aneurysm.MODELS[0])


@pytest.fixture
def panel(scene):
    panel = user.open_module("AneurysmSeg")
    yield panel
    for model, box in panel.networks.models.items():
        box.checked = model == SHIPPED


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = shutil.copytree(OURS.folder, tmp_path_factory.mktemp("models") / "R&D <b> 1")
    save_file(load_file(folder / WEIGHTS_FILE), folder / WEIGHTS_FILE, {"trained": "elsewhere"})
    return Model.open(folder)


def models_of_a_run(panel):
    user.close_scene()
    panel.logic.load_sample()
    user.wait_until_idle()
    user.press(panel.apply_button)
    user.wait_until_idle()
    return set(panel.results.result.provenance.models.values())


def test_an_added_model_replaces_the_shipped_one_and_both_ticked_make_an_ensemble(panel, own, tmp_path):
    user.press(panel.networks.add_button, own.folder)
    assert models_of_a_run(panel) == {own.sha256}
    assert panel.device_label.text.endswith(", with R&D <b> 1.")
    user.press(panel.networks.models[SHIPPED])
    assert models_of_a_run(panel) == {OURS.sha256, own.sha256}
    assert panel.device_label.text.endswith(", with the shipped model and R&D <b> 1.")

    phantom = aneurysm.phantom()
    write_image(phantom.image, tmp_path / "scan.nrrd")
    (tmp_path / "cases.csv").write_text(
        f"case,image,seed\nA,scan.nrrd,{' '.join(map(str, phantom.seeds[0]))}"
    )
    panel.batch.cases.currentPath = str(tmp_path / "cases.csv")
    panel.batch.output.currentPath = str(tmp_path / "out")
    user.press(panel.batch.button)
    user.wait_until_idle()
    record = json.loads((tmp_path / "out" / "A" / "measurements.json").read_text())
    assert set(record["provenance"]["models"].values()) == {OURS.sha256, own.sha256}


def test_a_model_for_another_task_is_refused_as_soon_as_it_is_added(panel):
    user.press(panel.networks.add_button, shipped_model("brain-refine").folder)
    user.wait_until_idle()
    assert "holds a brain-refine model" in panel.networks.job_bar.message.text


def test_with_no_model_ticked_apply_says_so(panel):
    user.press(panel.networks.models[SHIPPED])
    panel.logic.load_sample()
    user.wait_until_idle()
    user.press(panel.apply_button)
    assert "Tick at least one model" in panel.job_bar.message.text
