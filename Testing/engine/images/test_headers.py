"""Odd geometry, shapes, sizes and paths, as they reach every task through `open_scan`."""

import gzip
import os
import struct
import tempfile
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, strategies

from neurospine import InputError
from neurospine.images import (
    Grid,
    Mask,
    itk_files,
    nifti,
    open_scan,
    read_header,
    read_image,
    write,
    write_image,
)
from neurospine.images.limits import check_size
from Testing.dicom import write_series
from Testing.shapes import centred_grid, ellipsoid, grids

GRID = centred_grid(30, (1, 1.5, 2), (10, 20, 30))
SUFFIXES = ".nii", ".nii.gz", ".nrrd", ".mha"
NIFTI_FIELDS = {
    "dim": ("8h", 40), "pixdim": ("3f", 80), "units": ("B", 123), "codes": ("2h", 252), "srow": ("12f", 280)
}  # fmt: skip


def noise(grid=GRID):
    return grid.image((np.random.default_rng(0).random(grid.shape) * 100).astype(np.float32))


def nifti_with(folder, image=None, **fields):
    path = folder / "patched.nii"
    sitk.WriteImage(noise() if image is None else image, path)
    content = bytearray(path.read_bytes())
    for name, values in fields.items():
        layout, offset = NIFTI_FIELDS[name]
        struct.pack_into(layout, content, offset, *np.ravel(values).tolist())
    path.write_bytes(content)
    return path


def sheared(grid, slope):
    matrix = grid.ijk_to_ras.copy()
    matrix[:3, 2] += matrix[:3, 1] * slope * grid.spacing[2] / grid.spacing[1]
    matrix[:3, 3] = -matrix[:3, :3] @ (np.array(grid.size) - 1) / 2
    return Grid.from_ijk_to_ras(grid.shape, matrix)


@given(
    grid=grids,
    order=strategies.sampled_from(["LPS", "RAS", "LAS", "PIL"]),
    codes=strategies.tuples(*[strategies.integers(0, 2)] * 2),
    shift_mm=strategies.sampled_from([0, 7]),
    units=strategies.integers(0, 3),
)
def test_a_nifti_lies_where_itk_and_so_slicer_put_it(tmp_path_factory, grid, order, codes, shift_mm, units):
    image = sitk.DICOMOrient(noise(grid), order)
    srow = Grid.of(image).ijk_to_ras[:3] + np.array([0, 0, 0, shift_mm])
    path = nifti_with(tmp_path_factory.mktemp("nifti"), image, codes=codes, srow=srow, units=units)
    assert Grid.of(read_image(path)).matches(Grid.of(sitk.ReadImage(path)))


@pytest.mark.parametrize(
    ("fields", "note"),
    [
        ({"codes": (0, 0)}, "no orientation"),
        ({"pixdim": (1, 1, 1)}, "two voxel sizes"),
        ({"codes": (1, 2), "srow": np.eye(4)[:3]}, "two positions"),
    ],
)
def test_a_doubtful_nifti_header_gets_a_note(tmp_path, fields, note):
    scan = open_scan(nifti_with(tmp_path, **fields), "CT")
    assert note in scan.notes[0]
    assert scan.grid.spacing == pytest.approx(GRID.spacing)


@pytest.mark.parametrize("srow", [np.zeros(12), np.full(12, np.nan)])
def test_a_broken_sform_gives_way_to_the_qform(tmp_path, srow):
    assert open_scan(nifti_with(tmp_path, srow=srow), "CT").grid.matches(GRID)


def test_a_big_endian_nifti_2_is_read(tmp_path):
    header = bytearray(544)
    struct.pack_into(">i8shh8q", header, 0, 540, b"n+2\0\r\n\x1a\n", 16, 32, 3, *GRID.size, 1, 1, 1, 1)
    struct.pack_into(">8dq", header, 104, 1, *GRID.spacing, 0, 0, 0, 0, 544)
    struct.pack_into(">ii", header, 344, 0, 1)
    struct.pack_into(">12d", header, 400, *GRID.ijk_to_ras[:3].ravel())
    voxels = sitk.GetArrayFromImage(noise())
    (tmp_path / "two.nii").write_bytes(header + voxels.astype(">f4").tobytes())
    scan = open_scan(tmp_path / "two.nii", "CT")
    assert scan.grid.matches(GRID)
    np.testing.assert_array_equal(scan.voxels, voxels)


@pytest.mark.parametrize(
    ("name", "pack"), [("A.NII.GZ", gzip.compress), ("a.nii", gzip.compress), ("a.nii.gz", bytes)]
)
def test_compression_is_told_by_content(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(nifti_with(tmp_path).read_bytes()))
    assert sitk.Hash(read_image(tmp_path / name)) == sitk.Hash(noise())


def test_a_nifti_is_not_confused_with_its_uncompressed_namesake(tmp_path):
    write_image(noise() * 2, tmp_path / "a.nii")
    write_image(noise(), tmp_path / "a.nii.gz")
    assert sitk.Hash(read_image(tmp_path / "a.nii.gz")) == sitk.Hash(noise())


def test_a_nrrd_in_centimetres_is_converted(tmp_path):
    sitk.WriteImage(noise(), tmp_path / "a.nrrd")
    content = (tmp_path / "a.nrrd").read_bytes()
    (tmp_path / "a.nrrd").write_bytes(
        content.replace(b"encoding:", b'space units: "cm" "cm" "cm"\nencoding:')
    )
    for grid in open_scan(tmp_path / "a.nrrd", "CT").grid, read_header(tmp_path / "a.nrrd").grid:
        np.testing.assert_allclose(grid.corners_ras(), 10 * GRID.corners_ras())


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_axes_slightly_off_square_load_with_a_note_and_keep_their_grid(tmp_path, capfd, suffix):
    grid = sheared(replace(GRID, size=(200, 20, 200)), 1e-3)
    write_image(noise(grid), tmp_path / f"skewed{suffix}")
    scan = open_scan(tmp_path / f"skewed{suffix}", "CT")
    assert scan.grid.matches(grid)
    assert "off square" in scan.notes[0]
    assert Grid.of(sitk.ReadImage(tmp_path / f"skewed{suffix}")).size == grid.size
    assert "ERROR" not in capfd.readouterr().err


@pytest.mark.parametrize("form", ["DICOM", ".nii.gz", ".nrrd"])
def test_a_gantry_tilt_of_20_degrees_keeps_diameters_and_volume(tmp_path, form):
    grid = sheared(centred_grid(70, (0.7, 0.7, 1.5)), np.tan(np.radians(20)))
    ball = ellipsoid(grid, 15, (3, -4, 5))
    image = grid.image((ball.within(grid.box) * 1400 - 1000).astype(np.int16))
    path = tmp_path / f"tilted{form}"
    write_series(image, path, modality="CT") if form == "DICOM" else write_image(image, path)
    scan = open_scan(path, "CT")
    found = Mask.from_array(scan.voxels > -300, scan.grid)
    assert "tilted by 20°" in scan.notes[0]
    assert found.volume_mm3 == pytest.approx(4 / 3 * np.pi * 15**3, rel=0.03)
    assert (np.abs(found.voxels.shape * scan.grid.voxel_mm - 30) <= scan.grid.voxel_mm).all()
    assert found.centre_ras == pytest.approx((3, -4, 5), abs=0.1)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_a_fourth_axis_of_one_runs_as_3d_and_one_of_four_is_refused(tmp_path, suffix):
    for count in 1, 4:
        sitk.WriteImage(sitk.JoinSeries([noise()] * count), tmp_path / f"{count}{suffix}")
    assert open_scan(tmp_path / f"1{suffix}", "CT").grid.matches(GRID)
    assert read_header(tmp_path / f"1{suffix}").grid.matches(GRID)
    for reader in read_header, lambda path: open_scan(path, "CT"):
        with pytest.raises(InputError, match="4 volumes"):
            reader(tmp_path / f"4{suffix}")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_2d_file_is_a_slice_where_that_is_allowed(tmp_path, suffix):
    flat = sitk.GetImageFromArray(np.arange(72, dtype=np.int16).reshape(9, 8))
    flat.SetSpacing((0.5, 2))
    sitk.WriteImage(flat, tmp_path / f"flat{suffix}")
    assert open_scan(tmp_path / f"flat{suffix}", "CT", allow_slice=True).grid == Grid((8, 9, 1), (0.5, 2, 1))
    with pytest.raises(InputError, match="3D volume"):
        read_header(tmp_path / f"flat{suffix}")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_nan_and_infinity_are_counted_in_every_format(tmp_path, suffix):
    voxels = sitk.GetArrayFromImage(noise())
    voxels[3, 4, :3] = np.nan, np.inf, -np.inf
    write_image(GRID.image(voxels), tmp_path / f"holes{suffix}")
    scan = open_scan(tmp_path / f"holes{suffix}", "CT").cleaned(background=-1)
    assert scan.notes[0].startswith("CT: 3 voxels were NaN")
    assert scan.voxels[3, 4, :3].tolist() == [-1] * 3


@pytest.mark.parametrize("suffix", [".nrrd", ".mha"])
@pytest.mark.parametrize(
    "damage", [lambda data: data[:-3], lambda data: data[:-900] + bytes(50) + data[-850:]]
)
def test_damage_that_itk_passes_over_is_refused(tmp_path, suffix, damage):
    path = tmp_path / f"damaged{suffix}"
    write_image(noise(), path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        read_image(path)


@given(
    cut=strategies.integers(0, 420),
    byte=strategies.integers(0, 255),
    suffix=strategies.sampled_from(SUFFIXES),
)
def test_a_changed_header_byte_gives_an_image_or_a_refusal(tmp_path_factory, cut, byte, suffix):
    path = tmp_path_factory.mktemp("changed") / f"a{suffix}"
    write_image(noise(), path)
    content = bytearray(path.read_bytes())
    content[cut] = byte
    path.write_bytes(content)
    try:
        grid = open_scan(path, "CT").grid
    except InputError as error:
        assert path.name in str(error)  # noqa: PT017
    else:
        assert np.isfinite(grid.ijk_to_ras).all()


@pytest.mark.parametrize(("header", "data"), [("a.nhdr", "a.raw.gz"), ("a.mhd", "a.zraw")])
def test_a_detached_header_needs_its_data_file(tmp_path, header, data):
    write_image(noise(), tmp_path / header)
    assert read_header(tmp_path / header).files == [tmp_path / header, tmp_path / data]
    (tmp_path / data).unlink()
    with pytest.raises(InputError, match=f"{data}, which is missing"):
        read_image(tmp_path / header)


def test_a_ct_of_3000_slices_is_within_the_limit_and_5000_are_not():
    check_size("CT", (512, 512, 3000))
    with pytest.raises(InputError, match="512 x 512 x 4096"):
        check_size("CT", (512, 512, 5000))


def test_a_file_past_the_limit_is_refused_from_its_header_alone(tmp_path):
    (tmp_path / "a.nrrd").write_text(
        "NRRD0004\ntype: short\ndimension: 3\nsizes: 9000 9000 9000\nencoding: raw\n\n"
    )
    (tmp_path / "a.mha").write_text("NDims = 3\nDimSize = 9000 9000 9000\nElementDataFile = LOCAL\n")
    for path in nifti_with(tmp_path, dim=(3, 9000, 9000, 9000, 1, 1, 1, 1)), *tmp_path.glob("a.*"):
        with pytest.raises(InputError, match="too large: 9000 x 9000 x 9000"):
            read_image(path)


@pytest.fixture
def itk_as_on_windows(monkeypatch):
    """ITK fails on any name that is not ASCII, and the engine knows it."""

    def strict(function):
        def call(*arguments, **options):
            assert all(str(each).isascii() for each in arguments if isinstance(each, str | os.PathLike))
            return function(*arguments, **options)

        return call

    for module in itk_files, nifti, write, "neurospine.images.paths":
        name = f"{getattr(module, '__name__', module)}.itk_can_open"
        monkeypatch.setattr(name, lambda path: str(path).isascii())
    for owner, name in (sitk, "ReadImage"), (sitk, "WriteImage"), (sitk.ImageFileReader, "SetFileName"):
        monkeypatch.setattr(owner, name, strict(getattr(owner, name)))


@pytest.mark.usefixtures("itk_as_on_windows")
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_itk_never_sees_a_name_that_it_cannot_open(tmp_path, monkeypatch, suffix):
    folder = tmp_path / "Größe 患者 1"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    write_image(noise(), folder / f"患者{suffix}")
    assert sitk.Hash(read_image(folder / f"患者{suffix}")) == sitk.Hash(noise())
    assert [path.name for path in folder.iterdir()] == [f"患者{suffix}"]


@pytest.mark.parametrize("name", ["患者.nhdr", "患者.mhd"])
def test_so_too_with_a_detached_header(tmp_path, request, name):
    write_image(noise(), tmp_path / name)
    request.getfixturevalue("itk_as_on_windows")
    assert sitk.Hash(read_image(tmp_path / name)) == sitk.Hash(noise())
