"""BrainTumorSeg as a user works it: real module file, scene, widgets and worker."""

import json
import os
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from neurospine import InputError, brain
from neurospine.images import Grid, Mask
from neurospine.results import read_segmentation
from NeuroSpineLib import background
from NeuroSpineLib.scene import markups, volumes
from NeuroSpineLib.worker import packages
from Testing import data
from Testing.extension import jobs
from Testing.standin import user
from Testing.standin.widgets import QDesktopServices, dialogs

GRID = Grid.around([(-50, -40, -25), (50, 40, 25)], spacing_mm=1)
LARGE, SMALL = (20, 0, 0), (-30, 5, 8)
TURN = [[0.8, -0.6, 0, 12], [0.6, 0.8, 0, -7], [0, 0, 1, 3], [0, 0, 0, 1]]

phantom = cache(brain.phantom)


def ball(centre_ras, radius_mm):
    positions = GRID.to_ras(np.moveaxis(np.indices(GRID.shape), 0, -1))
    return np.linalg.norm(positions - centre_ras, axis=-1) <= radius_mm


@pytest.fixture
def panel(scene):
    return user.open_module("BrainTumorSeg")


@pytest.fixture
def scan(panel):
    noise = np.random.default_rng(0).integers(1, 99, GRID.shape, np.int16)
    return volumes.add_volume(GRID.image(noise), "T1c")


@pytest.fixture
def segmentation(panel, scan):
    """Two lesions of known size, put into the scene as a run would."""
    radii = {"WT": 15, "TC": 10, "ET": 10}
    masks = {name: Mask.from_array(ball(LARGE, r) | ball(SMALL, r * 0.7), GRID) for name, r in radii.items()}
    node = panel.logic.add_result(brain.BrainResult.from_masks(masks), {"t1c": scan}, np.eye(4))
    user.wait_until_idle()
    return node


def table(panel, number):
    user.wait_until_idle()
    return user.read_table(panel.results.tables.views[number])


def whole_tumour_ml(panel):
    return float(table(panel, 0)[-1]["Whole tumour (mL)"])


def line(name):
    return slicer.mrmlScene.GetFirstNodeByName(name)


def lengthen(name, by_mm):
    start, end = markups.points_of(line(name))
    user.drag(line(name), 1, end + by_mm * (end - start) / np.linalg.norm(end - start))


def apply(panel, *answers):
    user.wait_until_idle()
    user.press(panel.apply_button, *answers)
    user.wait_until_idle()


def node_ids():
    return {node.GetID() for node in slicer.mrmlScene.GetNodes()}


def test_a_real_study_is_segmented_edited_evaluated_exported_saved_and_reopened(panel, tmp_path):
    images = data.brain_pack("validation", data.brain_names("validation")[0])
    paths = data.write_images(
        {f"case_007_{name}": images[name] for name in (*data.SEQUENCES, "labels")}, tmp_path
    )
    *scans, labels = (user.load_volume(path) for path in paths.values())
    apply(panel)
    assert [field.selector.currentNode() for field in panel.sequences.values()] == scans
    assert panel.job_bar.message.text == ""
    assert "cpu" in panel.device_label.text or "cuda" in panel.device_label.text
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


def test_the_segments_are_coloured_and_coded_and_the_views_are_on_the_diameters(panel, segmentation, scan):
    for name, kind in brain.REGIONS.items():
        segment = segmentation.GetSegmentation().GetSegment(name)
        assert segment.GetColor() == pytest.approx(kind.rgb)
        assert segment.GetTerminology() == kind.terminology.slicer_entry
    axial = slicer.mrmlScene.GetNodeByID("vtkMRMLSliceNodeRed")
    assert axial.GetSliceOffset() == pytest.approx(markups.points_of(line("1 ET longest"))[0, 2])
    assert (
        slicer.mrmlScene.GetNodeByID("vtkMRMLSliceCompositeNodeRed").GetBackgroundVolumeID() == scan.GetID()
    )
    camera = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLCameraNode")
    assert camera.GetFocalPoint() == pytest.approx((-2.5, 0, 1.5), abs=1)
    assert float(table(panel, 1)[0]["Longest (mm)"]) == pytest.approx(20, abs=1)
    assert line("Glioma: Volumes").GetCellText(2, 2) == table(panel, 0)[2]["Whole tumour (mL)"]


def test_clicking_a_row_goes_to_its_lesion(panel, segmentation):
    user.click_row(panel.results.tables.views[0], 1)
    user.click_row(panel.results.tables.views[0], 2)
    assert slicer.mrmlScene.GetNodeByID("vtkMRMLSliceNodeRed").GetSliceOffset() == pytest.approx(
        SMALL[2], abs=0.5
    )


def test_a_dragged_line_changes_the_table_and_survives_edits_that_renumber_the_lesions(
    panel, segmentation, scan
):
    automatic = float(table(panel, 1)[1]["Longest (mm)"])
    lengthen("2 ET longest", 3)
    dragged = table(panel, 1)[1]
    assert float(dragged["Longest (mm)"]) == pytest.approx(automatic + 3, abs=0.11)
    assert "2 ET were placed by hand" in panel.results.notes.text
    user.paint(segmentation, "WT", scan, ball(LARGE, 15) | ball(SMALL, 17))
    assert table(panel, 1)[0] == dragged | {"Lesion": "1 ET"}
    assert line("1 ET longest").GetLineLengthWorld() == pytest.approx(automatic + 3, abs=0.11)
    assert panel.logic.result().provenance.edited


def test_deleting_a_dragged_line_brings_the_computed_one_back(panel, segmentation):
    computed = table(panel, 1)
    lengthen("1 ET longest", 5)
    assert table(panel, 1) != computed
    slicer.mrmlScene.RemoveNode(line("1 ET longest"))
    assert table(panel, 1) == computed
    assert line("1 ET longest")


def test_lines_dragged_on_a_lesion_that_is_then_erased_are_kept_but_not_counted(panel, segmentation, scan):
    lengthen("2 ET longest", 3)
    first = table(panel, 1)[0]
    for name, radius_mm in ("WT", 15), ("TC", 10), ("ET", 10):
        user.paint(segmentation, name, scan, ball(LARGE, radius_mm))
    assert table(panel, 1) == [first]
    assert line("Not counted longest")
    assert "is not counted" in panel.results.notes.text


def test_lines_that_are_not_at_right_angles_get_a_note(panel, segmentation):
    user.drag(line("1 ET perpendicular"), 1, markups.points_of(line("1 ET longest"))[0])
    user.wait_until_idle()
    assert "not at a right angle" in panel.results.notes.text


def test_renamed_deleted_and_added_segments_are_measured_as_they_are(panel, segmentation):
    before_ml = whole_tumour_ml(panel)
    segmentation.GetSegmentation().GetSegment("WT").SetName("Oedema and tumour")
    segmentation.RemoveSegment("ET")
    segmentation.GetSegmentation().AddEmptySegment("", "Cavity")
    assert whole_tumour_ml(panel) == before_ml
    assert table(panel, 0)[-1]["Enhancing tumour (mL)"] == "0.0"
    assert "the others are left out" in panel.results.notes.text
    assert not line("1 ET longest")


def test_edit_opens_the_segment_editor_so_that_painting_keeps_the_regions_nested(panel, segmentation, scan):
    user.press(panel.results.edit_button)
    assert slicer.util.moduleSelector().selectedModule == "SegmentEditor"
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    assert (editor.segmentationNode(), editor.sourceVolumeNode()) == (segmentation, scan)
    assert editor.mrmlSegmentEditorNode().GetOverwriteMode() == slicer.vtkMRMLSegmentEditorNode.OverwriteNone


def test_measuring_adds_nothing_to_the_scene(panel, segmentation):
    before = node_ids()
    panel.logic.update()
    assert node_ids() == before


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


@pytest.mark.parametrize("harden", [False, True])
def test_a_scaled_result_is_measured_in_the_world_with_its_dragged_line(panel, segmentation, harden):
    lengthen("1 ET longest", 2)
    before_ml, before = whole_tumour_ml(panel), table(panel, 1)
    user.add_transform(np.diag([2, 2, 2, 1]), segmentation)
    if harden:
        user.wait_until_idle()
        segmentation.HardenTransform()
    assert whole_tumour_ml(panel) == pytest.approx(8 * before_ml, abs=0.5)
    for row in 0, 1:
        assert float(table(panel, 1)[row]["Longest (mm)"]) == pytest.approx(
            2 * float(before[row]["Longest (mm)"]), abs=0.2
        )
    assert [pair.manual for pair in panel.results.result.measurements.diameters] == [True, False]


def test_a_result_under_a_warp_shows_no_stale_figures(panel, segmentation):
    user.add_warp((5, 0, 0), segmentation)
    assert table(panel, 0) == []
    assert "Harden it" in panel.results.headline.text
    segmentation.SetAndObserveTransformNodeID(None)
    assert len(table(panel, 0)) == 3


def test_export_goes_into_a_new_folder_where_the_chosen_one_is_in_use(panel, segmentation, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    user.type_text(panel.results.case_label, "<b>A/7</b>")
    for _ in range(2):
        user.press(panel.results.exporter.button, tmp_path)
        user.wait_until_idle()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b A 7 b", "b A 7 b (2)", "thesis.txt"]
    user.press(panel.results.exporter.report_button)
    assert "&lt;b&gt;A/7" in Path(QDesktopServices.opened[0]).read_text()
    _, stored = read_segmentation(tmp_path / "b A 7 b" / "segmentation.seg.nrrd")
    assert {segment.name: segment.mask for segment in stored} == panel.results.result.masks


def test_an_exported_result_reopens_with_its_scan_its_edits_and_its_dragged_line(
    panel, segmentation, scan, tmp_path
):
    storage = scan.CreateDefaultStorageNode()
    scan.SetAndObserveStorageNodeID(slicer.mrmlScene.AddNode(storage).GetID())
    storage.SetFileName(str(tmp_path / "scan.nrrd"))
    assert storage.WriteData(scan)
    user.paint(segmentation, "WT", scan, ball(LARGE, 18) | ball(SMALL, 12))
    lengthen("2 ET longest", 3)
    shown = table(panel, 0), table(panel, 1), panel.results.notes.text
    panel.logic.export(segmentation, tmp_path / "result")
    user.close_scene()
    user.press(panel.batch.open_button, tmp_path / "result")
    user.wait_until_idle()
    assert panel.logic.nodes().volume().GetImageData().GetDimensions() == GRID.size
    panel.logic.update()
    assert (table(panel, 0), table(panel, 1), panel.results.notes.text) == shown
    (tmp_path / "scan.nrrd").unlink()
    panel.logic.open(tmp_path / "result")
    assert "were not loaded: t1c" in panel.results.notes.text
    assert table(panel, 0) == shown[0]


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


def test_the_segment_editors_own_logic_can_paint_beyond_a_cropped_segment(panel, segmentation, scan):
    before = panel.logic.result().masks
    user.press(panel.results.edit_button)
    settings = slicer.util.getModuleWidget("SegmentEditor").editor.mrmlSegmentEditorNode()
    editor = slicer.vtkSlicerSegmentEditorLogic()
    editor.SetMRMLScene(slicer.mrmlScene)
    editor.SetSegmentEditorNode(slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentEditorNode"))
    editor.GetSegmentEditorNode().SetOverwriteMode(settings.GetOverwriteMode())
    editor.GetSegmentEditorNode().SetAndObserveSegmentationNode(segmentation)
    editor.GetSegmentEditorNode().SetAndObserveSourceVolumeNode(scan)
    editor.ResetModifierLabelmapToDefault()
    brush = editor.GetModifierLabelmap()
    volumes.array_of_oriented(brush)[:] = ball(LARGE, 12)
    editor.ModifySegmentByLabelmap(segmentation, "ET", brush, editor.ModificationModeAdd, False, False)
    user.wait_until_idle()
    shown = {each.name: each.mask for each in panel.logic.nodes().segments()}
    assert (shown["WT"], shown["TC"]) == (before["WT"], before["TC"])
    assert panel.results.result.masks["ET"] == before["ET"] | Mask.from_array(ball(LARGE, 12), GRID)
    assert "TC was extended" in panel.results.notes.text


def test_a_case_label_stays_with_its_own_result(panel, segmentation, scan):
    user.type_text(panel.results.case_label, "Case 1")
    panel.logic.add_result(panel.logic.result(), {"t1c": scan}, np.eye(4))
    assert panel.results.case_label.text == ""
    user.choose(panel.results.field.selector, segmentation)
    assert panel.results.case_label.text == "Case 1"


def test_without_its_scan_a_result_is_still_measured_and_export_says_why_not(
    panel, segmentation, scan, tmp_path
):
    before = table(panel, 0)
    slicer.mrmlScene.RemoveNode(scan)
    assert table(panel, 0) == before
    user.press(panel.results.exporter.button, tmp_path)
    assert "has been deleted" in panel.results.exporter.job_bar.message.text


def test_a_tumour_free_result_says_so_and_can_be_painted_in(panel, scan):
    empty = brain.BrainResult.from_masks(dict.fromkeys(brain.REGIONS, Mask.empty(GRID)))
    node = panel.logic.add_result(empty, {"t1c": scan}, np.eye(4))
    assert panel.results.headline.text == "No tumour was found."
    user.paint(node, "ET", scan, ball(LARGE, 10))
    assert whole_tumour_ml(panel) == pytest.approx(4.2, abs=0.1)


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
    assert "torch, monai, safetensors" in question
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
    assert panel.device_label.text.startswith("Runs on: c")
    assert background.worker().submit(partial(jobs.loaded, "torch")).wait()
    assert background.worker().submit(os.getpid).wait() != os.getpid()


def test_the_self_test_passes_and_leaves_the_users_scene_as_it_was(panel, segmentation):
    before, shown = node_ids(), table(panel, 0)
    slicer.selfTests["BrainTumorSeg"]()
    assert table(panel, 0) == shown
    assert {slicer.mrmlScene.GetNodeByID(added).GetClassName() for added in node_ids() - before} == set()
    assert segmentation.GetDisplayVisibility()
