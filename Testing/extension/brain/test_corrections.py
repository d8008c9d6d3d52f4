"""Adding, removing and refining lesions in the panel, beside a reader's other edits."""

import numpy as np
import pytest
import slicer

from neurospine import InputError, brain
from neurospine.images import Mask
from NeuroSpineLib.scene import volumes
from NeuroSpineLib.worker import packages
from Testing.extension.brain.steps import (
    GRID,
    LARGE,
    SMALL,
    TURN,
    ball,
    lengthen,
    node_ids,
    phantom,
    table,
    whole_tumour_ml,
)
from Testing.shapes import dice
from Testing.standin import user
from Testing.standin.widgets import dialogs

MISSED = -10, -22, 0
LESIONS = ball(LARGE, 15) | ball(SMALL, 10.5) | ball(MISSED, 8)
CAP = ball(LARGE, 15) & ball((42, 0, 0), 18)
ON_THE_CAP = (30, -7, 0), (30, 7, 0)


@pytest.fixture
def scan(panel):
    noise = np.random.default_rng(0).normal(0, 8, GRID.shape)
    return volumes.add_volume(GRID.image((100 + 80 * LESIONS + noise).astype(np.float32)), "T1c")


@pytest.fixture
def capless(panel, scan):
    """A result that lacks one side of the large lesion."""
    masks = {"WT": ball(LARGE, 15) & ~CAP, "TC": ball(LARGE, 3), "ET": ball(LARGE, 2)}
    result = brain.BrainResult.from_masks({name: Mask.from_array(a, GRID) for name, a in masks.items()})
    node = panel.logic.add_result(result, {"t1c": scan}, np.eye(4))
    user.wait_until_idle()
    return node


def voxels(panel, name="WT"):
    user.wait_until_idle()
    return panel.logic.result().masks[name].within(GRID.box)


def click(button, point_ras, *answers):
    user.press(button)
    dialogs.answers += answers
    user.click_in_view(point_ras)
    user.wait_until_idle()


def draw(button, *corners):
    user.press(button)
    for corner in corners:
        user.click_in_view(corner)


def refine(panel, *corners):
    draw(panel.tools.inside_button, *corners)
    user.press(panel.tools.refine_button)
    user.wait_until_idle()


def undo(panel):
    user.wait_until_idle()
    user.press(panel.tools.undo_button)
    user.wait_until_idle()


def message(panel):
    return panel.tools.job_bar.message.text


def curves():
    return slicer.util.getNodesByClass("vtkMRMLMarkupsCurveNode")


def test_a_false_lesion_is_removed_by_a_click_and_comes_back_with_undo(panel, segmentation):
    before, nodes = table(panel, 0), node_ids()
    assert not panel.tools.undo_button.enabled
    click(panel.tools.remove_button, SMALL)
    assert table(panel, 0) == before[:1]
    assert np.array_equal(voxels(panel, "ET"), ball(LARGE, 10))
    assert "removed WT at L 30, A 5, S 8 mm" in panel.results.notes.text
    assert panel.logic.result().provenance.edited
    assert node_ids() <= nodes
    undo(panel)
    assert table(panel, 0) == before
    assert not panel.logic.result().provenance.edited
    assert not panel.tools.undo_button.enabled


def test_the_last_lesion_can_be_removed_and_restored(panel, capless):
    before = voxels(panel)
    click(panel.tools.remove_button, LARGE)
    assert panel.results.headline.text == "No tumour was found."
    undo(panel)
    assert np.array_equal(voxels(panel), before)


def test_a_missed_glioma_is_added_by_a_click_with_all_three_regions(panel):
    sample = panel.logic.load_sample()
    nothing = dict.fromkeys(brain.REGIONS, Mask.empty(phantom().masks["WT"].grid))
    inputs = {name: sample[name] for name in ("t1c", "t1", "t2", "flair")}
    panel.logic.add_result(brain.BrainResult.from_masks(nothing), inputs, np.eye(4))
    user.wait_until_idle()
    click(panel.tools.add_button, (30, 8, 14))
    assert "fine network" in panel.results.notes.text
    for name, mask in panel.results.result.masks.items():
        assert dice(mask, phantom().masks[name]) > 0.8


def test_a_chosen_method_adds_to_the_chosen_region_and_those_around_it(panel, segmentation):
    user.choose(panel.tools.method, "region-growing")
    user.choose(panel.tools.region, "TC")
    click(panel.tools.add_button, MISSED)
    found = table(panel, 0)[2]
    assert float(found["Tumour core (mL)"]) == pytest.approx(2.1, abs=0.2)
    assert found["Whole tumour (mL)"] == found["Tumour core (mL)"]
    assert float(found["Enhancing tumour (mL)"]) == 0


def test_a_stroke_mends_the_outline_is_used_up_and_returns_with_undo(panel, capless):
    before = voxels(panel)
    refine(panel, *ON_THE_CAP)
    assert voxels(panel)[CAP].mean() > 0.9
    assert whole_tumour_ml(panel) == pytest.approx(14.1, rel=0.05)
    assert not curves()
    assert not panel.tools.inside_button.checked
    undo(panel)
    assert np.array_equal(voxels(panel), before)
    user.choose(panel.tools.method, "watershed")
    user.press(panel.tools.refine_button)
    assert voxels(panel)[CAP].mean() > 0.8


def test_what_was_erased_by_hand_stays_erased_unless_a_stroke_lies_on_it(panel, scan, capless):
    notch = ball((23, 9, 0), 4) & ~CAP
    user.paint(capless, "WT", scan, voxels(panel) & ~notch)
    refine(panel, *ON_THE_CAP)
    assert voxels(panel)[CAP].mean() > 0.9
    assert not voxels(panel)[notch].any()
    refine(panel, (21, 9, 0), (23, 9, 0))
    assert voxels(panel)[notch].mean() > 0.8


def test_edits_made_during_and_after_a_correction_outlast_it_and_its_undo(panel, scan, capless):
    before, during, after = voxels(panel), ball((-40, -30, 0), 4), ball((-40, 30, 0), 4)
    draw(panel.tools.inside_button, *ON_THE_CAP)
    user.press(panel.tools.refine_button)
    user.paint(capless, "WT", scan, before | during)
    user.paint(capless, "WT", scan, voxels(panel) | after)
    undo(panel)
    assert np.array_equal(voxels(panel), before | during | after)


def test_diameters_placed_by_hand_outlast_a_correction(panel, segmentation):
    lengthen("1 ET longest", 3)
    placed = table(panel, 1)[0]
    click(panel.tools.remove_button, SMALL)
    assert table(panel, 1) == [placed]


def test_a_correction_can_be_undone_after_the_scene_was_moved_saved_and_reopened(
    panel, scan, capless, tmp_path
):
    before = voxels(panel)
    user.add_transform(TURN, scan, capless)
    refine(panel, *(np.array(TURN)[:3] @ (*corner, 1) for corner in ON_THE_CAP))
    assert voxels(panel)[CAP].mean() > 0.9
    user.save_scene(tmp_path / "scene.mrb")
    user.close_scene()
    user.open_scene(tmp_path / "scene.mrb")
    undo(panel)
    assert np.array_equal(voxels(panel), before)
    assert np.array_equal(voxels(panel, "TC"), ball(LARGE, 3))


def test_a_renamed_segment_is_the_one_that_is_corrected(panel, segmentation):
    segmentation.GetSegmentation().GetSegment("WT").SetName("Oedema")
    panel.logic.corrections.remove(SMALL)
    assert segmentation.GetSegmentation().GetNumberOfSegments() == 3
    assert np.array_equal(voxels(panel), ball(LARGE, 15))


@pytest.mark.parametrize(
    ("button", "point", "cause"),
    [
        ("add_button", (0, 0, 300), "outside the scan"),
        ("add_button", LARGE, "in WT already"),
        ("remove_button", MISSED, "No WT is outlined"),
    ],
)
def test_a_click_that_cannot_be_used_is_explained_and_leaves_nothing(
    panel, segmentation, button, point, cause
):
    nodes = node_ids()
    click(getattr(panel.tools, button), point)
    assert cause in message(panel)
    assert node_ids() == nodes


def test_strokes_that_agree_with_the_outline_are_explained_and_can_be_cleared(panel, segmentation):
    refine(panel, LARGE, (22, 0, 0))
    assert "No stroke disagrees" in message(panel)
    assert len(curves()) == 1
    user.press(panel.tools.clear_button)
    assert not curves()
    with pytest.raises(InputError, match="no correction to undo"):
        panel.logic.corrections.undo()


def test_only_the_button_that_was_pressed_last_takes_the_click(panel, segmentation):
    tools, nodes = panel.tools, node_ids()
    user.press(tools.add_button)
    user.press(tools.remove_button)
    user.wait_until_idle()
    assert (tools.add_button.checked, tools.remove_button.checked) == (False, True)
    user.press(tools.remove_button)
    user.wait_until_idle()
    assert node_ids() == nodes
    assert not message(panel)


def test_a_method_whose_package_is_missing_offers_to_install_it(panel, segmentation, monkeypatch):
    user.choose(panel.tools.method, "random-forest")
    with monkeypatch.context() as patched:
        patched.setattr(packages, "missing", list)
        click(panel.tools.add_button, MISSED, False)
    assert "scikit-learn" in dialogs.shown[-1]
    assert "This needs scikit-learn" in message(panel)
    click(panel.tools.add_button, MISSED)
    assert voxels(panel)[ball(MISSED, 7)].all()
