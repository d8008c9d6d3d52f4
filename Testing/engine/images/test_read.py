import gzip
import struct

import numpy as np
import pytest
import SimpleITK as sitk

from neurospine import InputError
from neurospine.images import Grid, open_scan, read_image, write_image
from Testing.shapes import centred_grid

GRID = centred_grid(30, (1, 1.5, 2), (10, 20, 30))
SUFFIXES = ".nii", ".nii.gz", ".nrrd", ".mha"


def noise(dtype=np.float32):
    return (np.random.default_rng(0).random(GRID.shape) * 100).astype(dtype)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float64])
def test_an_image_comes_back_as_it_was_written(tmp_path, suffix, dtype):
    path = tmp_path / f"Größe 患者 1{suffix}"
    write_image(GRID.image(noise(dtype)), path)
    image = read_image(path)
    assert Grid.of(image).matches(GRID)
    np.testing.assert_array_equal(sitk.GetArrayViewFromImage(image), noise(dtype), strict=True)


def test_a_niftis_slope_and_intercept_are_applied(tmp_path):
    path = tmp_path / "scaled.nii"
    write_image(GRID.image(noise(np.int16)), path)
    content = bytearray(path.read_bytes())
    struct.pack_into("ff", content, 112, 0.5, -1024)
    path.write_bytes(content)
    np.testing.assert_array_equal(sitk.GetArrayFromImage(read_image(path)), noise(np.int16) / 2 - 1024)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.99])
def test_a_truncated_file_is_refused_in_one_line(tmp_path, capfd, suffix, kept):
    path = tmp_path / f"cut{suffix}"
    write_image(GRID.image(noise()), path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match="cut short"):
        read_image(path)
    assert capfd.readouterr().err == ""


def test_a_flipped_bit_in_a_compressed_nifti_is_refused(tmp_path):
    write_image(GRID.image(noise()), tmp_path / "good.nii")
    content = bytearray(gzip.compress((tmp_path / "good.nii").read_bytes(), compresslevel=0))
    content[len(content) * 3 // 4] ^= 1
    (tmp_path / "bad.nii.gz").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read_image(tmp_path / "bad.nii.gz")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.nii does not exist"):
        read_image(tmp_path / "absent.nii")


def test_a_slice_is_a_volume_only_where_that_is_allowed():
    flat = sitk.Image(8, 9, sitk.sitkUInt8)
    assert open_scan(flat, "CT", allow_slice=True).grid.shape == (1, 9, 8)
    with pytest.raises(InputError, match="2D"):
        open_scan(flat, "CT")


def test_a_tilde_is_the_home_folder_unless_it_begins_a_name(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    sitk.WriteImage(sitk.Image(4, 5, 6, sitk.sitkInt16), tmp_path / "~scan.nii")
    assert read_image("~/~scan.nii").GetSize() == read_image("~scan.nii").GetSize() == (4, 5, 6)
