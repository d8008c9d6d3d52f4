import functools
import json
import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
from vtkmodules.vtkFiltersCore import vtkFeatureEdges, vtkMassProperties
from vtkmodules.vtkIOGeometry import vtkSTLReader

from neurospine import InputError, aneurysm
from neurospine.cli import main
from neurospine.images import read_image, write_image
from Testing import shapes
from Testing.engine.aneurysm.sacs import FINE, ball_on_artery

phantom = functools.cache(aneurysm.phantom)


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    path = tmp_path_factory.mktemp("Größe 患者") / "Smith.nii.gz"
    write_image(phantom().image, path)
    return path


@pytest.fixture(scope="module")
def folder(scan):
    output = scan.with_name("out")
    assert main(["aneurysm", str(scan), "--seed=1,0,8", "--seed", "-4.8, -3, -13", "-o", str(output)]) == 0
    return output


def record(folder):
    return json.loads((folder / "measurements.json").read_text("utf-8"))


def ball(images=None):
    masks, neck = ball_on_artery()
    return aneurysm.AneurysmResult.from_masks(masks, {"Aneurysm 1": neck}, images=images)


def test_the_command_writes_the_fixed_keys_and_labels(folder):
    sacs = record(folder)["aneurysms"]
    assert [sac["max_diameter_mm"] for sac in sacs] == pytest.approx([8.6, 4.8], abs=0.5)
    assert all(0 < sac["neck_diameter_mm"] < sac["max_diameter_mm"] for sac in sacs)
    labels = sitk.GetArrayFromImage(read_image(folder / "labels.nii.gz"))
    assert set(np.unique(labels)) == {0, 1, 2}
    assert (labels == 1).sum() * 0.35**3 == pytest.approx(sum(sac["volume_mm3"] for sac in sacs), rel=0.03)


def test_the_report_pictures_each_sac_and_names_no_file(folder):
    page = (folder / "report.html").read_text("utf-8")
    assert page.count("<figcaption>3D") == page.count("<figcaption>Axial") == 2
    assert f"{record(folder)['aneurysms'][1]['neck_diameter_mm']:.1f} mm</text>" in page
    assert "Smith" not in page


@pytest.mark.parametrize("name", ["aneurysm-1", "aneurysm-2", "vessel", "lumen"])
def test_each_surface_is_closed(folder, name):
    reader = vtkSTLReader(file_name=str(folder / f"{name}.stl"))
    open_edges = vtkFeatureEdges(feature_edges=False, non_manifold_edges=False)
    assert (reader >> open_edges)().GetNumberOfCells() == 0
    mass = vtkMassProperties()
    (reader >> mass).update()
    assert mass.GetVolume() > 30


@pytest.mark.parametrize(("seed", "reason"), [("1,2", "is not R, A and S"), ("0,0,99", "outside the scan")])
def test_a_bad_seed_exits_with_one_line(scan, tmp_path, capsys, seed, reason):
    assert main(["aneurysm", str(scan), f"--seed={seed}", "-o", str(tmp_path / "out")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert reason in line
    assert not (tmp_path / "out").exists()


def test_a_saved_point_list_on_healthy_vessel_gives_a_report_of_no_aneurysm(scan, tmp_path, monkeypatch):
    points = {"markups": [{"type": "Fiducial", "controlPoints": [{"position": [-16, -1, 7]}]}]}
    (tmp_path / "F.mrk.json").write_text(json.dumps(points))
    monkeypatch.setenv("HOME", str(tmp_path))
    assert main(["aneurysm", str(scan), "--seed=~/F.mrk.json", "-o", str(tmp_path / "o")]) == 0
    assert record(tmp_path / "o")["aneurysms"] == []
    assert "The click at R 16, A 1, S 7 mm" in (tmp_path / "o" / "report.html").read_text("utf-8")


def test_the_3d_picture_shows_the_sac_at_its_size_above_its_artery():
    pictures = ball({"image": ball().masks["Vessel"].image()}).figures()[0].pictures
    red, _, blue = np.moveaxis(pictures[0].pixels.astype(int), -1, 0)
    green = pictures[0].pixels[..., 1]
    sac, vessel = (red > 2 * green.astype(int)) & (blue > green), blue > red + 30
    assert sac.any(0).sum() * pictures[0].pixel_mm == pytest.approx(8, abs=0.4)
    assert np.nonzero(sac)[0].mean() < np.nonzero(vessel)[0].mean()


def test_a_result_reopens_with_the_same_figures(folder):
    reopened = aneurysm.open_result(folder)
    for sac, stored in zip(reopened.measurements.aneurysms, record(folder)["aneurysms"], strict=True):
        assert (sac.volume_mm3, sac.neck_diameter_mm) == pytest.approx(
            (stored["volume_mm3"], stored["neck_diameter_mm"]), abs=0.05
        )
    assert not reopened.provenance.edited


def test_an_edited_label_map_is_measured_afresh(tmp_path):
    ball({"image": ball().labels()}).save(tmp_path)
    labels = sitk.GetArrayFromImage(ball().labels())
    labels[shapes.ellipsoid(FINE, 1.5, (0, 0, 4.5)).within(FINE.box)] = 1
    write_image(FINE.image(labels), tmp_path / "labels.nii.gz")
    reopened = aneurysm.open_result(tmp_path)
    assert reopened.measurements.aneurysms[0].height_mm == pytest.approx(9, abs=0.2)
    assert reopened.provenance.edited
    write_image(FINE.image(labels * 3), tmp_path / "labels.nii.gz")
    with pytest.raises(InputError, match="labels other than"):
        aneurysm.open_result(tmp_path)


def test_the_findings_carry_the_measurements_and_their_lines():
    (finding,), (sac,) = ball().findings(), ball().measurements.aneurysms
    by_meaning = {quantity.concept.meaning: quantity for quantity in finding.quantities}
    assert finding.name == "Aneurysm 1"
    assert by_meaning["Neck diameter"].value == sac.neck_diameter_mm
    assert by_meaning["Diameter"].ends_ras == sac.lines["Maximum diameter"]


def test_measuring_and_reporting_need_no_torch_and_no_rendering(tmp_path):
    script = (
        "import sys; from neurospine import aneurysm; p = aneurysm.phantom(); "
        "aneurysm.AneurysmResult.from_masks(p.masks, images={'image': p.image}).save(sys.argv[1]); "
        "assert not [name for name in sys.modules if name == 'torch' or 'vtkRendering' in name]"
    )
    subprocess.run([sys.executable, "-c", script, str(tmp_path)], check=True)
    assert (tmp_path / "report.html").exists()
