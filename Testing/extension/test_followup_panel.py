"""The follow-up section and the DICOM export, as a user works them in BrainTumorSeg."""

import json
from functools import cache
from types import SimpleNamespace

import numpy as np
import pydicom
import pytest
import slicer

from neurospine import InputError, brain
from neurospine.images import Grid, moved
from neurospine.images.motion import carried, rigid
from NeuroSpineLib.scene import markups, volumes
from NeuroSpineLib.worker import packages
from Testing import dicom
from Testing.dicom_export import read_segments, segment_points_ras, validation_errors
from Testing.shapes import ellipsoid
from Testing.standin import user
from Testing.standin.widgets import QDesktopServices, dialogs

MOTION = rigid((0, 0, 8), (10, -6, 4))
LEFT, RIGHT = (-30, -20, 0), (30, -20, 10)


@cache
def scan():
    return brain.phantom(tumour=False).images["t1c"]


@pytest.fixture
def panel(scene):
    return user.open_module("BrainTumorSeg")


@pytest.fixture
def load_dicom(monkeypatch, tmp_path):
    """Load an image as the DICOM module does: the node lists UIDs, and the database knows their files."""
    files = {}
    database = SimpleNamespace(isOpen=True, fileForInstance=lambda uid: files.get(uid, ""))
    monkeypatch.setattr(slicer, "dicomDatabase", database, raising=False)

    def load(image, **attributes):
        slices = dicom.slices_of(image, **attributes)
        paths = dicom.write_datasets(slices, tmp_path / f"database {len(files)}")
        files.update({each.SOPInstanceUID: str(path) for each, path in zip(slices, paths, strict=True)})
        volume = volumes.add_volume(image, "9: t1_mprage_tra")
        volume.SetAttribute("DICOM.instanceUIDs", " ".join(each.SOPInstanceUID for each in slices))
        return volume

    load.files = files
    return load


def add_glioma(panel, volume, *balls):
    """Put a result into the scene as a run would. Each ball is a centre and a radius."""
    grid = volumes.voxels_of(volume).grid
    first, *others = (ellipsoid(grid, radius, centre) for centre, radius in balls)
    masks = dict.fromkeys(brain.REGIONS, first.union([first, *others], grid))
    node = panel.logic.add_result(
        brain.BrainResult.from_masks(masks), {"t1c": volume}, volumes.linear_to_world(volume)
    )
    user.wait_until_idle()
    return node


def press(button, *answers):
    user.press(button, *answers)
    user.wait_until_idle()


def choose_and_compare(section, baseline, later):
    user.choose(section.baseline.selector, baseline)
    user.choose(section.followup.selector, later)
    press(section.button)


@pytest.fixture
def dates(panel):
    march, june = (
        volumes.add_volume(scan(), "March T1c"),
        volumes.add_volume(moved(scan(), MOTION), "June T1c"),
    )
    nodes = (
        add_glioma(panel, march, (LEFT, 10)),
        add_glioma(panel, june, (carried(LEFT, MOTION), 14), (carried(RIGHT, MOTION), 7)),
    )
    choose_and_compare(panel.follow_up, *nodes)
    return nodes


def test_two_results_are_compared_shown_and_exported(panel, dates, tmp_path):
    section = panel.follow_up
    assert section.headline.text.endswith("1 lesion is new.")
    assert [row["Status"] for row in user.read_table(section.tables.views[2])] == ["matched", "new"]
    assert "ET growth" in panel.logic.follow_up.change.GetSegmentation().GetSegmentIDs()
    user.click_row(section.tables.views[2], 1)
    red = slicer.mrmlScene.GetNodeByID("vtkMRMLSliceNodeRed")
    assert red.GetSliceToRAS().GetElement(2, 3) == pytest.approx(carried(RIGHT, MOTION)[2], abs=0.6)
    press(section.exporter.button, str(tmp_path))
    record = json.loads((tmp_path / "measurements.json").read_bytes())
    assert [lesion["status"] for lesion in record["lesions"]] == ["matched", "new"]
    assert "Baseline, T1c" in (tmp_path / "report.html").read_text("utf-8")
    press(section.exporter.report_button)
    assert len(QDesktopServices.opened) == 1


@pytest.mark.parametrize("edit", ["paint", "drag"])
def test_an_edit_withdraws_the_comparison_and_counts_in_the_next(panel, dates, edit):
    section, nodes = panel.follow_up, panel.logic.nodes(dates[1])
    before = section.comparison.measurements.regions["ET"].product_sum_mm2.followup
    if edit == "paint":
        larger = ellipsoid(nodes.grid, 20, carried(LEFT, MOTION))
        user.paint(dates[1], "ET", nodes.volume(), larger.within(nodes.grid.box))
    else:
        line = nodes.parts()["diameters/ET/0/longest"]
        start, end = markups.points_of(line)
        user.drag(line, 1, start + 1.5 * (end - start))
    user.wait_until_idle()
    assert (section.comparison, panel.logic.follow_up.change) == (None, None)
    assert "Press Compare again" in section.job_bar.message.text
    press(section.button)
    assert section.comparison.measurements.regions["ET"].product_sum_mm2.followup > 1.3 * before


def test_the_choice_and_the_map_survive_saving_the_scene(panel, dates, tmp_path):
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        view.SetOrientationToDefault()  # Slicer logs an error on loading an oblique view.
    user.save_scene(tmp_path / "scene.mrb")
    user.close_scene()
    user.wait_until_idle()
    assert panel.follow_up.comparison is None
    user.open_scene(tmp_path / "scene.mrb")
    user.wait_until_idle()
    assert panel.logic.follow_up.compared == [panel.follow_up.baseline.node, panel.follow_up.followup.node]
    press(panel.follow_up.button)
    assert panel.follow_up.headline.text.endswith("1 lesion is new.")
    assert len(slicer.util.getNodesByClass("vtkMRMLSegmentationNode")) == 3


def test_the_map_shows_only_over_the_follow_up(panel, dates):
    for result, visible in zip(dates, (False, True), strict=True):
        user.choose(panel.results.field.selector, result)
        user.wait_until_idle()
        assert panel.logic.follow_up.change.GetDisplayVisibility() == visible


def test_comparing_needs_two_different_results(panel):
    node = add_glioma(panel, volumes.add_volume(scan(), "T1c"), (LEFT, 10))
    choose_and_compare(panel.follow_up, node, node)
    assert "Segment both dates" in panel.follow_up.job_bar.message.text


def test_two_patients_from_the_database_are_refused_until_vouched_for(panel, load_dicom):
    other = {"PatientName": "Vane^Ida", "PatientID": "77", "StudyDate": "20240516"}
    nodes = [add_glioma(panel, load_dicom(scan(), **attributes), (LEFT, 10)) for attributes in ({}, other)]
    choose_and_compare(panel.follow_up, *nodes)
    assert "different patients" in panel.follow_up.job_bar.message.text
    press(panel.follow_up.same_patient)
    press(panel.follow_up.button)
    assert panel.follow_up.headline.text.startswith("In 10 days")


def test_a_corrected_result_from_the_database_is_exported_as_dicom(panel, load_dicom, tmp_path):
    volume, grid = load_dicom(scan()), Grid.of(scan())
    node = add_glioma(panel, volume, (LEFT, 10))
    oedema = ellipsoid(grid, 16, LEFT)
    user.paint(node, "WT", volume, oedema.within(grid.box))
    user.add_transform(MOTION, volume, node)
    user.wait_until_idle()
    out = tmp_path / "out"
    out.mkdir()
    press(panel.results.dicom)
    press(panel.results.exporter.button, str(out))
    assert read_segments(out, grid)["WT"] == oedema
    assert (
        pydicom.dcmread(out / "segmentation.dcm").SegmentSequence[0].SegmentAlgorithmType == "SEMIAUTOMATIC"
    )
    assert validation_errors(out) == []


def test_dicom_is_not_on_offer_for_other_volumes(panel, load_dicom, tmp_path):
    add_glioma(panel, load_dicom(scan()), (LEFT, 10))
    press(panel.results.dicom)
    node = add_glioma(panel, volumes.add_volume(scan(), "T1c"), (LEFT, 10))
    assert (panel.results.dicom.enabled, panel.results.dicom.checked) == (False, False)
    with pytest.raises(InputError, match="not loaded through the DICOM module"):
        panel.logic.export(node, tmp_path / "out", dicom=True)


def test_a_volume_that_is_no_longer_its_series_is_refused(panel, load_dicom, tmp_path):
    volume = load_dicom(scan())
    node = add_glioma(panel, volume, (LEFT, 10))
    user.add_transform(np.diag([1.1, 1, 1, 1]), volume, node)
    with pytest.raises(InputError, match="scales or warps"):
        panel.logic.export(node, tmp_path / "out", dicom=True)
    user.add_transform(MOTION, volume, node)
    for each in volume, node:
        each.HardenTransform()
    with pytest.raises(InputError, match="does not lie on this DICOM series"):
        panel.logic.export(node, tmp_path / "out", dicom=True)
    load_dicom.files.popitem()
    with pytest.raises(InputError, match="not all in the DICOM database"):
        panel.logic.export(node, tmp_path / "out", dicom=True)
    assert not (tmp_path / "out").exists()


def test_a_tilted_series_is_exported_from_under_slicers_acquisition_transform(panel, load_dicom, tmp_path):
    grid = Grid((40, 40, 20), (1.0, 1.0, 2.0))
    shear = np.eye(4)
    shear[1, 2] = 0.3
    pixels = np.ones(grid.shape, np.int16)
    volume = load_dicom(Grid.from_ijk_to_ras(grid.shape, shear @ grid.ijk_to_ras).image(pixels))
    volume.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(grid.ijk_to_ras))
    transform = user.add_warp((0, 0, 0), volume)
    transform.SetName(f"{volume.GetName()} acquisition transform")
    spline = transform.GetTransformToParent()
    for index in range(8):
        spline.GetTargetLandmarks().SetPoint(
            index, carried(spline.GetSourceLandmarks().GetPoint(index), shear)
        )
    spline.Modified()
    centre = carried(grid.corners_ras().mean(0), shear)
    panel.logic.export(add_glioma(panel, volume, (centre, 10)), tmp_path / "out", dicom=True)
    assert segment_points_ras(tmp_path / "out")["ET"].mean(0) == pytest.approx(centre, abs=0.6)


def test_a_missing_highdicom_is_asked_about_and_nothing_is_written_without(
    panel, load_dicom, monkeypatch, tmp_path
):
    node = add_glioma(panel, load_dicom(scan()), (LEFT, 10))
    monkeypatch.setattr(packages, "missing", list)
    dialogs.answers.append(False)
    with pytest.raises(InputError, match="needs highdicom"):
        panel.logic.export(node, tmp_path / "out", dicom=True)
    assert not (tmp_path / "out").exists()
