"""Looking at, correcting and exporting a result."""

from pathlib import Path

import numpy as np
import pytest
import slicer

from neurospine import brain
from neurospine.images import Mask
from neurospine.results import read_segmentation
from NeuroSpineLib.scene import markups, volumes
from Testing.extension.brain.steps import (
    GRID,
    LARGE,
    SMALL,
    ball,
    lengthen,
    line,
    node_ids,
    table,
    whole_tumour_ml,
)
from Testing.standin import user
from Testing.standin.widgets import QDesktopServices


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


def test_a_scene_opened_on_top_of_another_keeps_its_choices(panel, scan, segmentation, tmp_path):
    user.save_scene(tmp_path / "scene.mrb")
    user.open_scene(tmp_path / "scene.mrb")
    user.wait_until_idle()
    opened = panel.results.field.selector.currentNode()
    assert opened not in (None, segmentation)
    assert opened.GetDisplayVisibility()
    assert panel.sequences["t1c"].selector.currentNode() is panel.logic.nodes(opened).volume()


def test_a_segment_editor_opened_from_the_toolbar_keeps_the_regions_nested(scene, panel, segmentation):
    editor = slicer.vtkMRMLSegmentEditorNode()
    editor.SetSingletonTag("SegmentEditor")
    editor = scene.AddNode(editor)
    editor.SetAndObserveSegmentationNode(scene.AddNewNodeByClass("vtkMRMLSegmentationNode"))
    user.wait_until_idle()
    assert editor.GetOverwriteMode() == editor.OverwriteAllSegments
    editor.SetAndObserveSegmentationNode(segmentation)
    user.wait_until_idle()
    assert editor.GetOverwriteMode() == editor.OverwriteNone

    editor.SetOverwriteMode(editor.OverwriteVisibleSegments)
    panel.logic.update()
    user.wait_until_idle()
    assert editor.GetOverwriteMode() == editor.OverwriteVisibleSegments


def test_a_result_that_arrives_does_not_take_the_click_that_is_being_placed(scene, panel, scan, segmentation):
    points = scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    slicer.app.applicationLogic().GetInteractionNode().SwitchToSinglePlaceMode()
    panel.logic.add_result(panel.logic.result(), {"t1c": scan}, np.eye(4))
    user.click_in_view((1, 2, 3))
    assert points.GetNumberOfControlPoints() == 1
