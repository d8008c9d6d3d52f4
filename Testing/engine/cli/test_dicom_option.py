"""`--dicom`, from the scanner's files to the archive's, for each task."""

import json
import math

import numpy as np
import pydicom
import pytest

from neurospine import aneurysm, brain, spine
from neurospine.cli import main
from neurospine.images import Grid, read_image
from neurospine.images.dicom import open_series
from neurospine.results import read_segmentation
from neurospine.results.dicom import export
from Testing import data, dicom
from Testing.dicom_export import figure, line_ras, read_groups, read_segments, validation_errors


def check_export(out, series):
    """The two objects are valid, hold the result's segments, and alone name the patient."""
    assert validation_errors(out) == []
    stored = {
        each.name: each.mask for each in read_segmentation(out / "segmentation.seg.nrrd")[1] if each.mask
    }
    assert stored
    assert read_segments(out, Grid.of(read_image(series))) == stored
    for path in out.iterdir():
        named = any(identifier.encode() in path.read_bytes() for identifier in dicom.IDENTIFIERS)
        assert named == (path.suffix == ".dcm")
    return json.loads((out / "measurements.json").read_bytes()), read_groups(out)


def test_a_glioma_refers_to_its_t1c_among_the_studys_series(tmp_path):
    dicom.write_study(brain.phantom().images, tmp_path / "study", flat=True)
    assert main(["brain", str(tmp_path / "study"), "-o", str(tmp_path / "out"), "--dicom"]) == 0
    record, groups = check_export(tmp_path / "out", tmp_path / "study@9")
    assert figure(groups["ET"], "Volume") == (record["regions"]["ET"]["volume_ml"], "cm3")
    t1c = open_series(tmp_path / "study@9").first.code("SeriesInstanceUID")
    assert t1c == groups["ET"]["Source Series for Segmentation"][0].UID


def test_an_aneurysm_is_semi_automatic_and_comes_with_its_neck(tmp_path):
    phantom, out = aneurysm.phantom(aneurysms=1), tmp_path / "out"
    dicom.write_series(phantom.image, tmp_path / "cta", modality="CT")
    seed = "--seed={},{},{}".format(*phantom.seeds[0])
    assert main(["aneurysm", str(tmp_path / "cta"), seed, "-o", str(out), "--dicom"]) == 0
    record, groups = check_export(out, tmp_path / "cta")
    (sac,) = record["aneurysms"]
    assert figure(groups[sac["name"]], "Neck diameter") == (sac["neck_diameter_mm"], "mm")
    assert figure(groups[sac["name"]], "Volume") == (sac["volume_mm3"], "mm3")
    assert (
        pydicom.dcmread(out / "segmentation.dcm").SegmentSequence[0].SegmentAlgorithmType == "SEMIAUTOMATIC"
    )


def test_vertebrae_come_with_their_heights_and_the_lines_of_those(tmp_path):
    dicom.write_series(spine.phantom(spacing_mm=2).image, tmp_path / "ct", modality="CT")
    assert main(["spine", str(tmp_path / "ct"), "-o", str(tmp_path / "out"), "--dicom"]) == 0
    record, groups = check_export(tmp_path / "out", tmp_path / "ct")
    assert {vertebra["level"] for vertebra in record["vertebrae"]} <= groups.keys()
    assert figure(groups["L2"], "Anterior height") == (
        pytest.approx(math.dist(*line_ras(groups["L2 lines"], "Anterior height")), abs=0.01),
        "mm",
    )


@pytest.mark.parametrize(
    ("cause", "message"), [("files", "not read from DICOM"), ("library", "needs highdicom")]
)
def test_an_export_that_cannot_work_is_refused_before_segmenting(
    tmp_path, monkeypatch, capsys, cause, message
):
    image = Grid((8, 8, 8)).image(np.ones((8, 8, 8), np.int16))
    if cause == "files":
        data.write_images({"t1c": image}, tmp_path / "study")
    else:
        dicom.write_study({"t1c": image}, tmp_path / "study")
        monkeypatch.setattr(export, "find_spec", lambda name: None)
    monkeypatch.setattr(brain, "segment", lambda *_, **__: pytest.fail("The work was started"))
    assert main(["brain", str(tmp_path / "study"), "-o", str(tmp_path / "out"), "--dicom"]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
