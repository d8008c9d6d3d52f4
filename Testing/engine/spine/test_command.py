import json
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk

from neurospine import InputError, spine
from neurospine.cli import main
from neurospine.images import Grid, Mask, format_point, read_image, write_image
from neurospine.reports import CurvedView
from neurospine.results import read_segmentation
from neurospine.results.seg_nrrd import write_segmentation
from Testing.data import data_path
from Testing.shapes import centred_grid, ellipsoid


@pytest.fixture
def ct():
    return str(data_path("spine/train/verse006/ct.nii.gz"))


@cache
def drawn():
    phantom = spine.phantom(spacing_mm=2)
    return spine.SpineResult.from_masks(phantom.masks, images={"ct": phantom.image})


def record(folder):
    return json.loads((folder / "measurements.json").read_text("utf-8"))


def test_the_command_writes_verse_labels_named_segments_and_figures(ct, tmp_path, capsys):
    assert main(["spine", ct, "--method", "HMRF-EM", "-o", str(tmp_path)]) == 0
    labels, vertebrae = read_image(tmp_path / "labels.nii.gz"), record(tmp_path)["vertebrae"]
    assert Grid.of(labels).matches(Grid.of(read_image(ct)))
    assert set(np.unique(sitk.GetArrayViewFromImage(labels))) == {0, 22, 23, 24, 26}
    segments = read_segmentation(tmp_path / "segmentation.seg.nrrd")[1]
    assert [each.name for each in segments] == [*(each["level"] for each in vertebrae), "Sacrum"]
    assert 20 < vertebrae[1]["middle_height_mm"] < 35
    assert "3 vertebrae, L3 to L5" in capsys.readouterr().out
    reopened = spine.open_result(str(tmp_path)).measurements.vertebrae[1]
    assert reopened.trabecular_hu == pytest.approx(vertebrae[1]["trabecular_hu"], abs=0.01)


@pytest.mark.parametrize("written", [lambda point: ", ".join(f"{mm:.1f}" for mm in point), format_point])
def test_naming_one_vertebra_by_a_point_renumbers_all(written, ct, tmp_path):
    labels = read_image(ct.replace("ct.nii", "labels.nii"))
    point = written(Mask.from_image(labels == 23).centre_ras)
    assert main(["spine", ct, f"--level={point}=l5", "-q", "-o", str(tmp_path)]) == 0
    assert [each["level"] for each in record(tmp_path)["vertebrae"]] == ["L4", "L5", "L6"]
    assert record(tmp_path)["level_anchors"] == ["reader"]


def test_the_published_method_keeps_to_its_box_and_never_imports_torch(tmp_path):
    write_image(drawn().images["ct"], tmp_path / "ct.nrrd")
    arguments = ["spine", "ct.nrrd", "--no-prior", "--box=-50,-90,40; 50,30,100", "-q", "-o", "out"]
    script = (
        f"import sys; from neurospine.cli import main; sys.exit(main({arguments}) or 'torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    bone = Mask.from_image(read_image(tmp_path / "out" / "labels.nii.gz") == 1)
    heights = bone.grid.corners_ras(bone.box)[:, 2]
    assert (heights.min(), heights.max()) == pytest.approx((40, 100), abs=2)
    assert record(tmp_path / "out")["bone_volume_ml"] == pytest.approx(bone.volume_ml)


@pytest.mark.parametrize(
    "option", ["--level=L3", "--level=1,2=L3", "--level=top=L9", "--method=x", "--box=1,2"]
)
def test_a_bad_option_gets_one_line_and_leaves_nothing(option, ct, tmp_path, capsys):
    assert main(["spine", ct, option, "-o", str(tmp_path / "out")]) == 2
    assert capsys.readouterr().err.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_the_report_labels_every_level_in_its_vertebra_and_shows_the_regions():
    outlined, measured, _ = drawn().figures()[0].pictures
    assert [label.text for label in outlined.labels] == ["T12?", "L1?", "L2?", "L3?", "L4?", "L5?", "S"]
    for label, outline in zip(outlined.labels, outlined.outlines, strict=True):
        assert outline.inside[round(label.position[1])].any()
    assert len(measured.lines) == 18
    assert [region.inside.any() for region in measured.outlines] == [True] * 6


def test_the_curved_view_follows_a_scoliosis_that_a_plane_would_miss():
    grid, centres = centred_grid(140, (2, 2, 2)), np.array([(-25.0, 0, 45), (25, 0, 0), (-25, 0, -45)])
    balls = [(ellipsoid(grid, (14, 14, 14), centre), "#ffffff") for centre in centres]
    view = CurvedView(centres, grid.corners_ras(), "sagittal", grid)
    picture = view.picture(grid.image(np.zeros(grid.shape, np.int16)), "", (0, 1), balls)
    for centre, outline in zip(centres, picture.outlines, strict=True):
        assert np.argwhere(outline.inside).mean(0)[::-1] == pytest.approx(
            view.pixel(centre), abs=3 / picture.pixel_mm
        )
        assert outline.inside.sum() * picture.pixel_mm**2 > 300


def test_a_saved_result_reopens_with_its_corrections(tmp_path):
    drawn().renumbered("L2", "L1").save(tmp_path)
    reopened = spine.open_result(tmp_path)
    assert (next(iter(reopened.masks)), reopened.measurements.levels_estimated) == ("T11", False)
    assert not reopened.provenance.edited
    write_segmentation(drawn().segments[2:], drawn().grid, tmp_path / "segmentation.seg.nrrd")
    reopened = spine.open_result(tmp_path)
    assert (list(reopened.masks), reopened.provenance.edited) == (["L2", "L3", "L4", "L5", "Sacrum"], True)


def test_a_corrected_label_map_is_read_and_an_unknown_label_named(tmp_path):
    drawn().save(tmp_path)
    labels = drawn().labels()
    write_image(sitk.ChangeLabel(labels, {19: 0}), tmp_path / "labels.nii.gz")
    assert list(spine.open_result(tmp_path).masks) == list(drawn().masks)[1:]
    write_image(sitk.ChangeLabel(labels, {19: 77}), tmp_path / "labels.nii.gz")
    with pytest.raises(InputError, match='"77"'):
        spine.open_result(tmp_path)


def test_a_full_output_folder_is_refused_with_the_option_to_use(ct, tmp_path, capsys):
    (tmp_path / "notes.txt").touch()
    assert main(["spine", ct, "-o", str(tmp_path)]) == 2
    assert "--overwrite" in capsys.readouterr().err
