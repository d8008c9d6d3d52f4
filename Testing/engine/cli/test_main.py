import json
import subprocess
import sys

import pytest
import SimpleITK as sitk

from neurospine import brain
from neurospine.cli import main
from Testing.data import write_images


@pytest.fixture(scope="module")
def a_study(tmp_path_factory):
    """A phantom's folder, with faulty variants of its FLAIR in `faulty/`."""
    folder, phantom = tmp_path_factory.mktemp("study"), brain.phantom()
    write_images(phantom.images | {"labels": brain.BrainResult.from_masks(phantom.masks).labels()}, folder)
    flair, far = phantom.images["flair"], sitk.Image(phantom.images["flair"])
    far.SetOrigin((900, 0, 0))
    variants = {
        "cut": flair,
        "flat": flair[:, :, 70],
        "blank": flair * 0,
        "far": far,
        "copy": phantom.images["t2"],
    }
    cut = write_images(variants, folder / "faulty")["cut"]
    cut.write_bytes(cut.read_bytes()[:-5000])
    return folder


def run(*arguments):
    return main(list(map(str, arguments)))


def test_a_study_is_segmented_and_its_result_scored(a_study, tmp_path, capsys):
    assert run("brain", a_study, "-o", tmp_path, "--label", "Case 12") == 0
    assert str(tmp_path / "report.html") in capsys.readouterr().out
    assert {path.name for path in tmp_path.iterdir()} == {
        "labels.nii.gz",
        "measurements.json",
        "report.html",
        "segmentation.seg.nrrd",
    }
    assert run("evaluate", tmp_path, a_study / "labels.nii.gz", "--json") == 0
    scores = json.loads(capsys.readouterr().out)
    assert [each["dice"] > 0.85 for each in scores["segments"].values()] == [True] * 3
    assert 0.8 < scores["ccr"] < scores["accuracy"] < 1


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent", "does not exist"),
        ("cut", "cut short"),
        ("flat", "2D"),
        ("blank", "blank"),
        ("copy", "same image"),
        ("far", "does not overlap"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(a_study, tmp_path, capfd, name, cause):
    assert (
        run("brain", a_study, "--flair", a_study / "faulty" / f"{name}.nii.gz", "-o", tmp_path / "out") == 2
    )
    (line,) = capfd.readouterr().err.splitlines()
    assert cause in line
    assert f"{name}.nii.gz" in line
    assert not list(tmp_path.iterdir())


def test_a_used_folder_is_refused_before_the_study_is_read(tmp_path, capsys):
    (tmp_path / "report.html").write_text("mine")
    assert run("brain", tmp_path / "absent", "-o", tmp_path) == 2
    assert "not empty" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "torch", "vtkmodules"}),
        (["brain", "absent", "-o", "out"], {"torch", "vtkmodules"}),
    ],
)
def test_help_and_refusals_do_not_wait_for_heavy_imports(tmp_path, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "neurospine", *arguments]
    lines = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=False
    ).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "neurospine.cli.main" in imported
    assert not imported & unwanted


@pytest.mark.parametrize("command", [["evaluate", "."], ["batch", "spine", "-o", "x"], ["brain", "x", "-o"]])
def test_a_path_that_the_system_refuses_gets_one_line(tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    assert run(*command, "n" * 300) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "too long" in line
