"""BrainTumorSeg as a user runs it: real module file, scene, widgets and worker."""

import json
import os
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from neurospine import InputError, brain
from neurospine.images import Grid, Mask
from NeuroSpineLib import background
from NeuroSpineLib.scene import volumes
from NeuroSpineLib.worker import JobError, packages
from Testing import data
from Testing.extension import jobs
from Testing.extension.brain.steps import (
    LARGE,
    TURN,
    apply,
    ball,
    lengthen,
    node_ids,
    phantom,
    table,
    whole_tumour_ml,
)
from Testing.standin import user
from Testing.standin.widgets import dialogs


def test_a_real_study_is_segmented_edited_evaluated_exported_saved_and_reopened(panel, tmp_path):
    images = data.brain_pack("validation", data.brain_names("validation")[0])
    paths = data.write_images(
        {f"case_007_{name}": images[name] for name in (*data.SEQUENCES, "labels")}, tmp_path
    )
    *scans, labels = (user.load_volume(path) for path in paths.values())
    apply(panel)
    assert [field.selector.currentNode() for field in panel.sequences.values()] == scans
    assert panel.job_bar.message.text == ""
    assert panel.device_label.text in ("Runs on the processor.", "Runs on the graphics card.")
    node, t1c = panel.results.field.selector.currentNode(), scans[1]
    engine = brain.segment(**data.sequences_of(images))
    assert panel.logic.result().masks == engine.masks
    assert not panel.logic.result().provenance.edited
    assert node.GetSegmentation().ContainsRepresentation("Closed surface")

    user.press(panel.results.edit_button)
    before_ml = whole_tumour_ml(panel)
    painted = engine.masks["WT"].within(engine.grid.box)
    painted[:10, :10, :20] = True
    user.paint(node, "WT", t1c, painted)
    assert whole_tumour_ml(panel) == pytest.approx(before_ml + 2, abs=0.11)

    user.open_module("BrainTumorSeg")
    user.choose(panel.evaluation.reference.selector, labels)
    user.press(panel.evaluation.button)
    user.wait_until_idle()
    scores = user.read_table(panel.evaluation.tables.views[0])
    assert [row["Segment"] for row in scores] == ["WT", "TC", "ET"]
    assert float(scores[0]["Dice"]) > 0.8

    (tmp_path / "out").mkdir()
    user.press(panel.results.exporter.button, tmp_path / "out")
    user.wait_until_idle()
    record = json.loads((tmp_path / "out" / "measurements.json").read_text())
    assert record["regions"]["WT"]["volume_ml"] == pytest.approx(painted.sum() / 1000)
    assert record["provenance"]["edited"]
    exported = sitk.ReadImage(tmp_path / "out" / "labels.nii.gz")
    assert Grid.of(exported).matches(engine.grid)
    assert np.array_equal(sitk.GetArrayViewFromImage(exported) > 0, painted)

    lengthen(f"{engine.measurements.diameters[0].name} longest", 4)
    shown, notes = [table(panel, 0), table(panel, 1)], panel.results.notes.text
    user.save_scene(tmp_path / "scene.mrb")
    user.close_scene()
    user.wait_until_idle()
    assert not panel.results.exporter.button.visible
    user.open_scene(tmp_path / "scene.mrb")
    assert [table(panel, 0), table(panel, 1)] == shown
    assert panel.results.notes.text == notes
    assert panel.sequences["flair"].selector.currentNode().GetName() == "case_007_flair"


def test_a_new_run_leaves_edited_work_as_it_is(panel, segmentation, scan):
    user.paint(segmentation, "WT", scan, ball(LARGE, 20))
    lengthen("1 ET longest", 2)
    edited = table(panel, 0), table(panel, 1)
    user.load_sample("Glioma phantom")
    apply(panel)
    assert panel.logic.selected is not segmentation
    assert whole_tumour_ml(panel) > 50
    assert not segmentation.GetDisplayVisibility()
    user.choose(panel.results.field.selector, segmentation)
    assert (table(panel, 0), table(panel, 1)) == edited
    assert [nodes.segmentation.GetDisplayVisibility() for nodes in panel.logic.results()] == [1, 0]


def test_the_result_lies_on_a_volume_under_a_transform_and_follows_it(panel):
    sample = panel.logic.load_sample()
    transform = user.add_transform(TURN, *sample.values())
    node = panel.logic.segment(**sample)
    centre = np.array(TURN) @ [*phantom().masks["TC"].centre_ras, 1]
    assert panel.logic.result().masks["TC"].centre_ras == pytest.approx(centre[:3], abs=1)
    assert node.GetParentTransformNode() is transform
    seen_by_slicer = slicer.util.arrayFromSegmentBinaryLabelmap(node, "TC", sample["t1c"])
    assert Mask.from_array(seen_by_slicer, panel.logic.result().grid) == panel.logic.result().masks["TC"]
    transform.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(np.eye(4)))
    user.wait_until_idle()
    assert panel.results.result.masks["TC"].centre_ras == pytest.approx(
        phantom().masks["TC"].centre_ras, abs=1
    )
    assert not panel.results.result.provenance.edited


def test_a_sequence_that_was_out_of_place_is_shown_aligned(panel):
    sample = panel.logic.load_sample()
    user.add_transform(TURN, *sample.values())
    true_place = volumes.voxels_of(sample["flair"]).grid.to_ras((70, 90, 70))
    sample["flair"].SetOrigin(np.add(sample["flair"].GetOrigin(), (6, -4, 3)))
    for _ in range(2):
        panel.logic.segment(t1c=sample["t1c"], flair=sample["flair"])
        shown_at = volumes.voxels_of(sample["flair"]).grid.to_ras((70, 90, 70))
        assert shown_at == pytest.approx(true_place, abs=1)
        assert panel.results.result.preparation.alignments["flair"]["travel_mm"] == pytest.approx(7.8, abs=1)
    assert sample["flair"].GetParentTransformNode().GetTransformNodeID() == sample["t1c"].GetTransformNodeID()


@pytest.mark.parametrize(
    ("chosen", "message"),
    [((), "choose at least one"), (("t1",), "choose at least one"), (("t1c", "t2"), "same image")],
)
def test_bad_input_is_explained_in_the_panel(panel, scan, chosen, message):
    user.wait_until_idle()
    for sequence, field in panel.sequences.items():
        user.choose(field.selector, scan if sequence in chosen else None)
    apply(panel)
    assert message in panel.job_bar.message.text
    assert panel.apply_button.enabled
    assert panel.logic.results() == []


def test_the_console_explains_a_wrong_argument(panel, scan):
    with pytest.raises(InputError, match="A volume node is needed, not a str"):
        panel.logic.segment(t1c="T1c")
    with pytest.raises(InputError, match="that BrainTumorSeg has made"):
        panel.logic.export(scan, "unused")
    with pytest.raises(JobError, match="unexpected keyword argument 'thorow'"):
        panel.logic.segment(t1c=scan, thorow=True)


@pytest.mark.parametrize("how", ["Cancel", "close the scene"])
def test_a_run_that_is_stopped_leaves_no_node_or_file(panel, how):
    user.load_sample("Glioma phantom")
    user.wait_until_idle()
    user.press(panel.apply_button)
    user.wait_until(lambda: panel.job_bar.progress.value > 0)
    assert not panel.apply_button.enabled
    if how == "Cancel":
        user.press(panel.job_bar.cancel_button)
    else:
        user.close_scene()
    assert panel.apply_button.enabled
    before = node_ids()
    user.wait_until_idle()
    assert node_ids() == before
    assert {path.name for path in Path(slicer.app.temporaryPath).rglob("*") if path.is_file()} <= {"log"}


def test_a_crash_shows_its_cause_and_the_next_run_works(panel, monkeypatch):
    user.load_sample("Glioma phantom")
    with monkeypatch.context() as patch:
        patch.setattr(brain, "segment", partial(jobs.die, b"<b>cuDNN</b> is unwell"))
        apply(panel)
    assert "<b>cuDNN</b> is unwell" in panel.job_bar.message.text
    apply(panel)
    assert panel.job_bar.message.text == ""
    assert whole_tumour_ml(panel) > 50


def test_declining_to_install_says_what_to_do_and_the_rest_still_works(
    panel, segmentation, monkeypatch, tmp_path
):
    user.wait_until_idle()
    monkeypatch.setattr(packages, "installed_version", lambda _name: None)
    user.press(panel.results.edit_button)
    user.open_module("BrainTumorSeg")
    assert "offers to install" in panel.device_label.text
    apply(panel, False)
    (question,) = dialogs.shown
    assert "torch, safetensors." in question
    assert "agree to install" in panel.job_bar.message.text
    assert panel.logic.export(segmentation, tmp_path).is_file()


def test_agreeing_to_install_goes_on_to_the_result(panel, monkeypatch):
    user.load_sample("Glioma phantom")
    monkeypatch.setattr(packages, "installed_version", lambda _name: None)
    apply(panel, True)
    assert len(dialogs.shown) == 1
    assert whole_tumour_ml(panel) > 50


def test_opening_the_module_warms_the_worker(panel):
    user.press(panel.sample_button)
    slicer.util.selectModule("SegmentEditor")
    user.open_module("BrainTumorSeg")
    user.wait_until_idle()
    assert panel.device_label.text.startswith("Runs on the ")
    assert background.worker().submit(partial(jobs.loaded, "torch")).wait()
    assert background.worker().submit(os.getpid).wait() != os.getpid()


def test_a_new_result_is_not_measured_again_in_the_application(panel, monkeypatch):
    monkeypatch.setattr(panel.logic, "measure", lambda *_: pytest.fail("The window paused for nothing"))
    user.load_sample("Glioma phantom")
    apply(panel)
    assert whole_tumour_ml(panel) > 50


def test_the_self_test_passes_and_leaves_the_users_scene_as_it_was(panel, segmentation):
    before, shown = node_ids(), table(panel, 0)
    slicer.selfTests["BrainTumorSeg"]()
    assert table(panel, 0) == shown
    assert {slicer.mrmlScene.GetNodeByID(added).GetClassName() for added in node_ids() - before} == set()
    assert segmentation.GetDisplayVisibility()
