"""AneurysmSeg as a user works it: real module file, scene, widgets and worker."""

import json
from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from neurospine import InputError, aneurysm
from neurospine.images import Grid, Mask, write_image
from NeuroSpineLib import background
from NeuroSpineLib.scene import markups, segments, volumes
from Testing import shapes
from Testing.engine.aneurysm.sacs import ball_on_artery
from Testing.standin import user

TURN = np.array([[0.8, -0.6, 0, 12], [0.6, 0.8, 0, -7], [0, 0, 1, 3], [0, 0, 0, 1]])
HEALTHY, BACKGROUND = (16, 1, 7), (12, -12, -12)

phantom = cache(aneurysm.phantom)


@pytest.fixture
def panel(scene):
    return user.open_module("AneurysmSeg")


@pytest.fixture
def angiogram(panel):
    volume = volumes.add_volume(phantom().image, "3DRA")
    user.wait_until_idle()
    return volume


@pytest.fixture
def segmentation(panel):
    """A ball of radius 4 at the origin, cut at S -3, put into the scene as a run would."""
    masks, neck = ball_on_artery()
    scan = volumes.add_volume(masks["Vessel"].image(), "Scan")
    result = aneurysm.AneurysmResult.from_masks(masks, {"Aneurysm 1": neck})
    node = panel.logic.add_result(result, {"image": scan}, np.eye(4))
    user.wait_until_idle()
    return node


def place(panel, point_ras):
    user.press(panel.place.widget)
    user.click_in_view(point_ras)
    user.wait_until_idle()


def sizes(panel):
    user.wait_until_idle()
    return user.read_table(panel.results.tables.views[0])


def height_mm(panel):
    return float(sizes(panel)[0]["Height"])


def node(name):
    return slicer.mrmlScene.GetFirstNodeByName(name)


def slice_view(name):
    return slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode")


def plane():
    return node("Aneurysm 1 neck plane")


def drag_plane(to_ras):
    user.drag(plane(), 0, to_ras)
    user.wait_until_idle()


def on_screen(segmentation):
    return {
        each.id: each.mask for each in segments.read_segments(segmentation, segments.grid_of(segmentation))
    }


def test_a_click_gives_the_engines_result_with_no_further_step(panel, angiogram):
    place(panel, phantom().seeds[0])
    engine = aneurysm.segment(phantom().image, phantom().seeds[0])
    shown = panel.logic.result()
    assert shown.grid.matches(engine.grid)
    assert shapes.dice(shown.masks["Aneurysm 1"], engine.masks["Aneurysm 1"]) > 0.995
    (sac,) = engine.measurements.aneurysms
    assert float(sizes(panel)[0]["Maximum diameter"]) == pytest.approx(sac.max_diameter_mm, abs=0.1)
    assert node("Aneurysm 1 neck").GetLineLengthWorld() == pytest.approx(sac.neck_diameter_mm, abs=0.1)
    assert plane().GetNormalWorld() == pytest.approx(sac.neck.normal_ras, abs=0.02)
    assert not shown.provenance.edited
    assert not panel.place.widget.checked
    assert panel.job_bar.message.text == ""


def test_further_clicks_add_rows_to_one_result_and_a_sac_counts_once(panel, angiogram):
    for click in (*phantom().seeds, (1.5, 1, 9), HEALTHY):
        place(panel, click)
    assert [row["Aneurysm"] for row in sizes(panel)] == ["1", "2"]
    assert len(panel.logic.results()) == 1
    assert "No aneurysm was found at R 16" in panel.results.notes.text
    assert not panel.logic.result().provenance.edited
    assert len(panel.logic.result().provenance.settings["seeds_ras"]) == 4


def test_a_click_during_a_run_waits_its_turn(panel, angiogram):
    user.press(panel.place.widget)
    user.click_in_view(phantom().seeds[0])
    user.wait_until(lambda: panel.job_bar.job and panel.job_bar.job.running)
    place(panel, phantom().seeds[1])
    assert len(sizes(panel)) == 2


def test_further_clicks_leave_a_moved_neck_and_an_erased_vessel_alone(panel, angiogram):
    place(panel, phantom().seeds[0])
    drag_plane(np.add(plane().GetCenterWorld(), (0, 0, 1.5)))
    segmentation, grid = panel.logic.selected, Grid.of(phantom().image)
    erased = shapes.ellipsoid(grid, 2, (8, 1, 3))
    user.paint(
        segmentation, "Vessel", angiogram, (on_screen(segmentation)["Vessel"] - erased).within(grid.box)
    )
    before = sizes(panel)[0], on_screen(segmentation)["Aneurysm 1"]
    for click in (0.3, 0, 5), phantom().seeds[1]:
        place(panel, click)
    assert len(sizes(panel)) == 2
    assert (sizes(panel)[0], on_screen(segmentation)["Aneurysm 1"]) == before
    assert not on_screen(segmentation)["Vessel"] & erased
    assert "placed by hand" in panel.results.notes.text
    assert panel.logic.result().provenance.edited


@pytest.mark.parametrize(
    ("click", "reason"), [(BACKGROUND, "not on a vessel"), ((90, 0, 0), "outside the scan")]
)
def test_a_refused_click_gives_its_reason_and_leaves_nothing(panel, angiogram, click, reason):
    place(panel, click)
    assert reason in panel.job_bar.message.text
    assert panel.points.node.GetNumberOfControlPoints() == 0
    assert not panel.logic.results()


def test_apply_says_what_is_missing(panel):
    user.press(panel.apply_button)
    assert "Load an angiogram" in panel.job_bar.message.text
    volumes.add_volume(phantom().image, "3DRA")
    user.wait_until_idle()
    user.press(panel.apply_button)
    assert "Click an aneurysm" in panel.job_bar.message.text


def test_the_sample_comes_with_its_clicks(panel):
    user.load_sample("Aneurysm phantom")
    user.wait_until_idle()
    user.press(panel.apply_button)
    assert len(sizes(panel)) == 2


def test_the_self_test_passes_and_leaves_no_result(panel):
    slicer.selfTests["AneurysmSeg"]()
    assert not panel.logic.results()


def test_another_patients_scan_gets_its_own_points_and_result(panel, angiogram):
    place(panel, phantom().seeds[0])
    first_points, second = panel.points.node, volumes.add_volume(phantom().image, "Other")
    user.wait_until_idle()
    place(panel, phantom().seeds[1])
    assert [nodes.volume() for nodes in panel.logic.results()] == [angiogram, second]
    user.choose(panel.volume.selector, angiogram)
    assert panel.points.node is first_points
    with pytest.raises(InputError, match="another volume"):
        panel.logic.start(volume=angiogram, seeds=phantom().seeds, add_to=panel.logic.selected)


def test_the_result_sits_under_the_click_in_a_transformed_volume(panel, angiogram):
    user.add_transform(TURN, angiogram)
    clicks = [(TURN @ (*seed, 1))[:3] for seed in phantom().seeds]
    for click in clicks:
        place(panel, click)
    result = panel.logic.result()
    assert all(result.masks[f"Aneurysm {number}"].contains(click) for number, click in enumerate(clicks, 1))
    assert not result.provenance.edited


def test_only_the_box_around_the_click_is_sent_to_the_worker(panel, monkeypatch):
    large = volumes.add_volume(sitk.ConstantPad(phantom().image, [100] * 3, [100] * 3, 100), "Large")
    sent, submit = [], panel.logic.submit
    monkeypatch.setattr(
        panel.logic, "submit", lambda call, *a, **k: sent.append(call.args[0]) or submit(call, *a, **k)
    )
    result = panel.logic.result(panel.logic.segment(volume=large, seeds=phantom().seeds[0]))
    assert sent[0].array.size < slicer.util.arrayFromVolume(large).size / 5
    assert result.grid.size == large.GetImageData().GetDimensions()
    assert result.masks["Aneurysm 1"].contains(phantom().seeds[0])


def test_dragging_the_plane_recuts_the_sac_without_the_worker(panel, segmentation, monkeypatch):
    monkeypatch.setattr(background, "worker", None)
    assert height_mm(panel) == pytest.approx(7, abs=0.15)
    lumen = Mask.union(list(on_screen(segmentation).values()), segments.grid_of(segmentation))
    drag_plane((0, 0, 0.1))
    masks = on_screen(segmentation)
    assert height_mm(panel) == pytest.approx(3.9, abs=0.15)
    assert masks["Aneurysm 1"].volume_mm3 == pytest.approx(2 / 3 * np.pi * 4**3, rel=0.08)
    assert masks["Aneurysm 1"] | masks["Vessel"] == lumen
    assert not masks["Aneurysm 1"] & masks["Vessel"]
    assert node("Aneurysm 1 neck").GetLineLengthWorld() == pytest.approx(8, abs=0.25)
    assert markups.points_of(node("Aneurysm 1 neck"))[:, 2] == pytest.approx(0.1, abs=0.01)
    assert panel.logic.result().provenance.edited


def test_tilting_the_plane_tilts_the_cut(panel, segmentation):
    drag_plane((0, 0, 0))
    plane().SetNormalWorld(0.6, 0, 0.8)
    user.wait_until_idle()
    assert on_screen(segmentation)["Aneurysm 1"].centre_ras == pytest.approx((0.9, 0, 1.2), abs=0.15)


def test_resetting_the_neck_restores_the_sac_exactly(panel, segmentation):
    before = on_screen(segmentation)
    for level in 1, -4.5, 2:
        drag_plane((0, 0, level))
    user.press(panel.tools.reset_button)
    assert on_screen(segmentation) == before
    assert not panel.logic.result().provenance.edited


def test_a_plane_past_the_dome_is_explained_and_loses_nothing(panel, segmentation):
    before = on_screen(segmentation)
    drag_plane((0, 0, 6))
    assert "past the dome" in panel.results.headline.text
    assert on_screen(segmentation) == before
    drag_plane((0, 0, 1))
    assert height_mm(panel) == pytest.approx(3, abs=0.15)


def test_painting_is_measured_and_survives_a_later_drag(panel, segmentation):
    grid, scan = segments.grid_of(segmentation), panel.logic.nodes().volume()
    drag_plane((0, 0, -2))
    bleb = shapes.ellipsoid(grid, 1.5, (0, 0, 4.5))
    user.paint(
        segmentation, "Aneurysm 1", scan, (on_screen(segmentation)["Aneurysm 1"] | bleb).within(grid.box)
    )
    assert height_mm(panel) == pytest.approx(8, abs=0.25)
    drag_plane((0, 0, -1))
    assert height_mm(panel) == pytest.approx(7, abs=0.2)
    assert not bleb - on_screen(segmentation)["Aneurysm 1"]


def test_deleting_a_segment_takes_its_row_and_markups_away(panel, segmentation):
    segmentation.GetSegmentation().RemoveSegment("Aneurysm 1")
    user.wait_until_idle()
    assert panel.results.headline.text == "No aneurysm was found."
    assert not slicer.util.getNodesByClass("vtkMRMLMarkupsNode")


def test_a_deleted_plane_comes_back(panel, segmentation):
    slicer.mrmlScene.RemoveNode(plane())
    assert height_mm(panel) == pytest.approx(7, abs=0.15)
    assert plane().GetCenterWorld()[2] == pytest.approx(-3, abs=0.11)


@pytest.mark.parametrize("harden", [False, True])
def test_moving_the_result_changes_no_measurement(panel, segmentation, harden):
    before = sizes(panel)[0]
    tip = np.array([[1, 0, 0, 5], [0, 0.8, -0.6, 0], [0, 0.6, 0.8, 2], [0, 0, 0, 1]])
    moved = segmentation, panel.logic.nodes().volume()
    user.add_transform(tip, *moved)
    user.wait_until_idle()
    for each in moved * harden:
        each.HardenTransform()
    assert sizes(panel)[0] | {"Bounding box": ""} == before | {"Bounding box": ""}
    assert plane().GetNormalWorld() == pytest.approx((0, -0.6, 0.8), abs=1e-3)
    assert not panel.logic.result().provenance.edited


def test_a_row_centres_the_views_with_the_neck_in_profile(panel, segmentation):
    user.click_row(panel.results.tables.views[1], 0)
    for name in "Red", "Green":
        to_ras = slicer.util.arrayFromVTKMatrix(slice_view(name).GetSliceToRAS())
        assert to_ras[:3, 1] == pytest.approx((0, 0, 1), abs=1e-3)
        assert np.linalg.norm(to_ras[:3, 3]) < 0.5
        assert min(slice_view(name).GetFieldOfView()[:2]) == pytest.approx(28, abs=1)
    assert slice_view("Yellow").GetSliceToRAS().GetElement(2, 3) == pytest.approx(-3, abs=0.2)
    assert plane().GetDisplayNode().GetHandlesInteractive()


def test_a_moved_neck_survives_saving_the_scene(panel, segmentation, tmp_path):
    drag_plane((0, 0, 1))
    before = sizes(panel)
    user.save_scene(tmp_path / "scene.mrb")
    user.close_scene()
    user.open_scene(tmp_path / "scene.mrb")
    assert sizes(panel) == before
    assert "placed by hand" in panel.results.notes.text
    user.press(panel.tools.reset_button)
    assert height_mm(panel) == pytest.approx(7, abs=0.15)


def test_an_export_holds_the_moved_neck_and_surfaces_and_reopens(panel, tmp_path):
    write_image(phantom().image, tmp_path / "angio.nii.gz")
    user.load_volume(tmp_path / "angio.nii.gz")
    user.wait_until_idle()
    place(panel, phantom().seeds[0])
    drag_plane(np.add(plane().GetCenterWorld(), (0, 0, 1.5)))
    before = sizes(panel)
    panel.logic.export(None, tmp_path / "out")
    (stored,) = json.loads((tmp_path / "out" / "measurements.json").read_text())["aneurysms"]
    assert f"{stored['height_mm']:.1f}" == before[0]["Height"]
    model = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLModelNode")
    storage = model.CreateDefaultStorageNode()
    storage.SetFileName(str(tmp_path / "out" / "aneurysm-1.stl"))
    assert storage.ReadData(model)
    assert model.GetPolyData().GetCenter() == pytest.approx(stored["centre_ras"], abs=0.4)
    user.close_scene()
    panel.logic.open(tmp_path / "out")
    assert sizes(panel) == before
    assert panel.logic.result().necks["Aneurysm 1"].manual
