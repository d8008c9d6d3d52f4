"""`neurospine classic`, from files to a result folder."""

import json
import subprocess
import sys
from functools import cache

import numpy as np
import pytest

from neurospine import brain
from neurospine.classic.seeded import METHODS
from neurospine.cli import main
from neurospine.cli.commands import classic
from neurospine.images import Mask, read_image, write_image
from Testing import data
from Testing.dicom import write_series
from Testing.shapes import centred_grid, dice, ellipsoid

GRID = centred_grid(50)
BALL = ellipsoid(GRID, (10, 10, 10), (-4, 2, 0))


@cache
def image():
    noise = np.random.default_rng(0).normal(0, 8, GRID.shape)
    return GRID.image((100 + 80 * BALL.within(GRID.box) + noise).astype(np.int16))


@pytest.fixture(autouse=True)
def _in_a_folder_with_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image(image(), tmp_path / "scan.nii.gz")
    write_image(ellipsoid(GRID, (5, 1, 1), (-4, 2, 0)).image(), tmp_path / "painted.nrrd")
    points = {"type": "Fiducial", "controlPoints": [{"position": [-18, 0, 0]}, {"position": [0, 18, 0]}]}
    (tmp_path / "around.mrk.json").write_text(json.dumps({"markups": [points]}))


def labelled(tmp_path):
    return Mask.from_image(read_image(tmp_path / "out" / "labels.nii.gz"))


@pytest.mark.parametrize(
    "options",
    [
        ["--inside=-4,2,0"],
        ["--seed", "(-4 2 0)", "--method", "Level set"],
        ["--inside=-9,2,0; 1,2,0", "--outside=18,-9,0; 18,9,0", "--method=SVM"],
        ["--inside=painted.nrrd", "--outside=around.mrk.json"],
        ["--box=-18,-12,-14,10,16,14"],
    ],
)
def test_a_ball_is_outlined_and_measured_from_any_kind_of_seed(options, tmp_path):
    assert main(["classic", "scan.nii.gz", *options, "-o", "out"]) == 0
    assert dice(labelled(tmp_path), BALL) > 0.9
    record = json.loads((tmp_path / "out" / "measurements.json").read_text())
    assert record["volume_ml"] == pytest.approx(BALL.volume_ml, rel=0.15)
    assert record["diameters"]["longest_mm"] == pytest.approx(20, abs=2)
    assert record["provenance"]["settings"]["method"] in (tmp_path / "out" / "report.html").read_text()


def test_a_study_s_folder_is_taken_whole(tmp_path):
    phantom = brain.phantom()
    data.write_images(phantom.images, tmp_path / "study", ".nii")
    assert main(["classic", "study", "--inside=30,-12,14; 30,40,14", "-o", "out"]) == 0
    assert dice(labelled(tmp_path), phantom.masks["WT"]) > 0.9


def test_a_dicom_series_gives_a_dicom_segmentation(tmp_path):
    write_series(image(), tmp_path / "series", modality="CT")
    assert main(["classic", "series", "--inside=-4,2,0", "--dicom", "-o", "out"]) == 0
    assert len(list((tmp_path / "out").rglob("*.dcm"))) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--inside=0,0,200"], "lies outside the scan"),
        (["--inside=-4,2,0", "--method=random-forest"], "both inside and outside"),
        (["--inside=1,2"], "not R, A and S"),
        (["--inside=lost.nrrd"], "does not exist"),
        (["--inside=scan.nii.gz"], "several values"),
        (["--inside=0,0,0", "--method=magic"], "no method"),
        ([], "Say where the lesion is"),
    ],
)
def test_bad_input_gets_one_line_and_no_folder(options, cause, capsys, tmp_path):
    assert main(["classic", "scan.nii.gz", *options, "-o", "out", "-q"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_the_help_lists_every_method():
    assert set(METHODS) <= set(classic.__doc__.replace(",", " ").split())


def test_the_default_needs_neither_torch_nor_scikit_learn():
    script = (
        "import sys; from neurospine.cli import main;"
        "status = main('classic scan.nii.gz --inside=-9,2,0;1,2,0 --outside=18,0,0 -q -o out'.split());"
        "sys.exit(status or 'torch' in sys.modules or 'sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
