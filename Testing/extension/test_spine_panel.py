"""SpineHMRF as a user works it: real module file, scene, widgets and worker."""

import json
from functools import cache

import numpy as np
import pytest
import slicer

from neurospine import InputError, spine
from neurospine.images import read_image
from neurospine.results import Provenance
from NeuroSpineLib.scene import markups, segments, volumes
from NeuroSpineLib.worker import packages
from Testing.data import data_path
from Testing.standin import user

LEVELS = ["T12", "L1", "L2", "L3", "L4", "L5", "Sacrum"]
TURN = [[0.8, -0.6, 0, 12], [0.6, 0.8, 0, -7], [0, 0, 1, 3], [0, 0, 0, 1]]


@cache
def drawn():
    phantom = spine.phantom(spacing_mm=2)
    provenance = Provenance(inputs={"ct": None})
    return spine.SpineResult.from_masks(phantom.masks, images={"ct": phantom.image}, provenance=provenance)


@pytest.fixture
def panel(scene):
    return user.open_module("SpineHMRF")


@pytest.fixture
def scan(panel):
    return volumes.add_volume(drawn().images["ct"], "CT")


@pytest.fixture
def segmentation(panel, scan):
    """The phantom's true bones, put into the scene as a run would."""
    node = panel.logic.add_result(drawn(), {"ct": scan}, np.eye(4))
    user.wait_until_idle()
    return node


def table(panel):
    user.wait_until_idle()
    grades, heights = map(user.read_table, panel.results.tables.views[:2])
    return {row["Level"]: row | more for row, more in zip(grades, heights, strict=True)}


def names(segmentation):
    return [segment.name for segment in segments.read_segments(segmentation, segments.grid_of(segmentation))]


def click(panel, point_ras):
    user.press(panel.tools.click_button)
    user.click_in_view(point_ras)
    user.wait_until_idle()


def apply(panel):
    user.wait_until_idle()
    user.press(panel.apply_button)
    user.wait_until_idle()


def test_a_real_ct_is_segmented_renumbered_exported_saved_and_reopened(panel, tmp_path):
    path = data_path("spine/unlabelled/Pancreas-CT-CB_001/ct.nii.gz")
    volume = user.load_volume(path)
    apply(panel)
    engine = spine.segment(read_image(path))
    assert panel.volume.node is volume
    assert panel.logic.result().masks == engine.masks
    assert panel.logic.result().tables() == engine.tables()
    assert "estimated" in panel.results.notes.text

    third = engine.measurements.vertebrae[2]
    click(panel, third.body.centre_ras)
    assert panel.tools.level.currentData == third.level
    user.choose(panel.tools.level, "T7")
    shown = table(panel)
    assert list(shown)[:4] == ["T5", "T6", "T7", "T8"]
    assert "estimated" not in panel.results.notes.text

    panel.logic.export(None, tmp_path / "out")
    record = json.loads((tmp_path / "out" / "measurements.json").read_text())
    assert [vertebra["level"] for vertebra in record["vertebrae"]] == list(shown)
    assert (record["levels_estimated"], record["level_anchors"]) == (False, ["reader"])

    user.save_scene(tmp_path / "scene.mrb")
    user.close_scene()
    user.open_scene(tmp_path / "scene.mrb")
    assert table(panel) == shown
    assert "estimated" not in panel.results.notes.text
    user.close_scene()
    panel.logic.open(tmp_path / "out")
    assert table(panel) == shown
    assert "estimated" not in panel.results.notes.text


def test_renumbering_changes_names_colours_and_codes_but_no_voxel(panel, segmentation):
    before = list(panel.logic.result().masks.values())
    user.click_row(panel.results.tables.views[0], LEVELS.index("L4"))
    user.choose(panel.tools.level, "L5")
    assert list(table(panel)) == names(segmentation) == ["L1", "L2", "L3", "L4", "L5", "L6", "Sacrum"]
    assert list(panel.logic.result().masks.values()) == before
    assert panel.tools.level.currentData == "L5"
    top = segmentation.GetSegmentation().GetNthSegment(0)
    assert top.GetColor() == pytest.approx(spine.LEVELS["L1"].rgb)
    assert top.GetTerminology() == spine.LEVELS["L1"].terminology.slicer_entry
    points = slicer.util.getNode("Spine levels")
    assert [points.GetNthControlPointLabel(n) for n in (0, 5)] == ["L1", "L6"]


def test_naming_the_last_vertebra_sacrum_joins_the_two(panel, segmentation):
    panel.logic.renumber("bottom", "Sacrum")
    assert names(segmentation) == LEVELS[1:]
    assert panel.logic.result().masks["Sacrum"] == drawn().masks["Sacrum"] | drawn().masks["L5"]


def test_a_level_that_cannot_be_is_refused_and_nothing_changes(panel, segmentation):
    user.choose(panel.tools.level, "C1")
    assert "above C1" in panel.tools.job_bar.message.text
    assert panel.tools.level.currentData == "L2"
    assert names(segmentation) == LEVELS


def test_an_mri_from_the_dicom_module_is_refused(panel, scan):
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    attribute = slicer.vtkMRMLSubjectHierarchyConstants.GetDICOMSeriesModalityAttributeName()
    tree.SetItemAttribute(tree.CreateItem(tree.GetSceneItemID(), scan), attribute, "MR")
    apply(panel)
    assert "is MR, not CT" in panel.job_bar.message.text


def test_leaving_the_module_before_the_click_leaves_no_point_and_no_hint(panel, segmentation):
    before = slicer.mrmlScene.GetNumberOfNodesByClass("vtkMRMLMarkupsFiducialNode")
    user.press(panel.tools.click_button)
    assert panel.tools.job_bar.message.text.startswith("Click a vertebra")
    slicer.util.selectModule("SegmentEditor")
    user.wait_until_idle()
    assert not panel.tools.click_button.checked
    assert panel.tools.job_bar.message.text == ""
    assert slicer.mrmlScene.GetNumberOfNodesByClass("vtkMRMLMarkupsFiducialNode") == before


def test_a_click_beside_the_spine_says_so_and_leaves_no_point(panel, segmentation):
    before = slicer.mrmlScene.GetNumberOfNodesByClass("vtkMRMLMarkupsFiducialNode")
    click(panel, (65, 40, 100))
    assert "No vertebra is outlined" in panel.tools.job_bar.message.text
    assert slicer.mrmlScene.GetNumberOfNodesByClass("vtkMRMLMarkupsFiducialNode") == before


def test_the_wedge_is_shown_first_and_a_row_shows_its_own_heights(panel, segmentation):
    assert slicer.util.getNode("L2 anterior").GetLineLengthWorld() == pytest.approx(18.4, abs=1.5)
    user.click_row(panel.results.tables.views[0], LEVELS.index("L4"))
    assert f"{slicer.util.getNode('L4 middle').GetLineLengthWorld():.1f}" == table(panel)["L4"]["Middle (mm)"]
    user.click_row(panel.results.tables.views[0], LEVELS.index("Sacrum"))
    assert not slicer.util.getNodesByClass("vtkMRMLMarkupsLineNode")


def test_the_trabecular_regions_are_shown(panel, segmentation):
    (shown,) = segments.read_segments(slicer.util.getNode("Spine trabecular regions"), drawn().grid)
    assert shown.mask.count == sum(region.count for region in drawn().trabecular_regions.values()) > 0


def test_an_edit_is_measured(panel, scan, segmentation):
    mask = drawn().masks["L3"]
    painted = mask.within(mask.grid.box)
    painted[round(mask.grid.to_index(drawn().measurements.vertebrae[3].body.centre_ras)[0]) + 2 :] = False
    user.paint(segmentation, "L3", scan, painted)
    assert "crush" in table(panel)["L3"]["Genant"] or "wedge" in table(panel)["L3"]["Genant"]
    assert panel.logic.result().provenance.edited


def test_names_typed_in_the_editor_count_and_a_clash_is_named(panel, segmentation):
    top = segmentation.GetSegmentation().GetSegment("T12")
    top.SetName("th 11")
    assert next(iter(table(panel))) == "T11"
    top.SetName("cement")
    assert next(iter(table(panel))) == "L1"
    assert "left out" in panel.results.notes.text
    top.SetName("l1")
    user.wait_until_idle()
    assert "Two segments are named L1" in panel.results.headline.text


def test_under_a_transform_clicks_and_lines_are_in_the_world(panel, scan, segmentation):
    user.add_transform(TURN, scan, segmentation)
    assert table(panel)["L3"]["Trabecular (HU)"].startswith(("14", "15"))
    centre = (np.array(TURN) @ [*drawn().measurements.vertebrae[3].body.centre_ras, 1])[:3]
    click(panel, centre)
    assert markups.points_of(slicer.util.getNode("L3 middle")).mean(0) == pytest.approx(centre, abs=1.5)


def test_without_the_scan_heights_remain_and_attenuation_goes(panel, scan, segmentation):
    slicer.mrmlScene.RemoveNode(scan)
    assert table(panel)["L2"]["Trabecular (HU)"] == "–"
    assert "wedge" in table(panel)["L2"]["Genant"]


def test_the_published_method_runs_in_a_box_and_installs_nothing(panel, scan, monkeypatch):
    monkeypatch.setattr(packages, "missing", list)
    box = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsROINode")
    box.SetCenterWorld(0, -20, 100)
    box.SetSizeWorld(100, 120, 60)
    user.press(panel.prior)
    user.choose(panel.box.selector, box)
    user.choose(panel.method, "hmrf-em")
    apply(panel)
    result = panel.logic.result()
    heights = result.grid.corners_ras(result.masks["Bone"].box)[:, 2]
    assert (heights.min(), heights.max()) == pytest.approx((70, 130), abs=2)
    assert result.provenance.settings["method"] == "hmrf-em"
    assert not panel.tools.level.visible
    with pytest.raises(InputError, match="no vertebrae"):
        panel.logic.renumber("top", "L1")


def test_apply_with_no_scan_says_what_to_do(panel):
    apply(panel)
    assert "Load a CT" in panel.job_bar.message.text


def test_the_self_test_passes_and_leaves_the_scene_as_it_was(panel):
    slicer.selfTests["SpineHMRF"]()
    assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    assert not slicer.util.getNodesByClass("vtkMRMLMarkupsNode")
