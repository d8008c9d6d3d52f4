import shutil
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given, strategies
from pydicom import uid

from neurospine import InputError
from neurospine.images import Grid, open_scan, read_header, read_image
from neurospine.images.dicom import find_series, open_series
from Testing.benchmarks.scanner import real_ct_and_its_copy
from Testing.dicom import IDENTIFIERS, enhanced, slices_of, write_datasets, write_series
from Testing.shapes import centred_grid, grids

GRID = centred_grid(30, (1, 1.5, 2), (10, 20, 30))
SAMPLES = Path(pydicom.__file__).parent / "data" / "test_files"


def noise(grid=GRID, seed=0):
    return grid.image(np.random.default_rng(seed).integers(-1000, 2000, grid.shape, np.int16))


def assert_same(image, expected, tolerance=0):
    assert Grid.of(image).matches(Grid.of(expected))
    np.testing.assert_allclose(*map(sitk.GetArrayFromImage, (image, expected)), atol=tolerance)


def ramp_slices(heights_mm):
    """Slices whose value is a hundred times their height."""
    slices = slices_of(Grid((8, 8, len(heights_mm))).image(np.zeros((len(heights_mm), 8, 8), np.int16)))
    for each, height_mm in zip(slices, heights_mm, strict=True):
        each.ImagePositionPatient = [0, 0, round(float(height_mm), 4)]
        each.PixelData = np.full(64, round(100 * height_mm), "<i2").tobytes()
    return slices


@given(grid=grids, modality=strategies.sampled_from(["CT", "MR"]))
def test_a_series_in_any_orientation_comes_back_as_it_was_written(tmp_path_factory, grid, modality):
    folder = tmp_path_factory.mktemp("Größe 患者 1")
    files = write_series(noise(grid), folder, modality=modality)
    scan = open_scan(folder, "CT")
    assert_same(scan.image, noise(grid))
    assert (scan.notes, scan.voxels.dtype) == ((), np.int16)
    assert read_header(scan.path)[:2] == (scan.grid, files)


def test_the_real_ct_is_what_simpleitk_makes_of_it(tmp_path):
    series, copy = map(read_image, real_ct_and_its_copy(tmp_path))
    assert_same(series, copy)
    assert Grid.of(series) == Grid.of(copy)


def test_slices_go_by_position_and_not_by_number(tmp_path):
    slices = slices_of(noise())
    for each in slices:
        each.InstanceNumber = 7 * each.InstanceNumber % 5
    write_datasets(slices, tmp_path)
    assert_same(read_image(tmp_path), noise())


@pytest.mark.parametrize("pack", [list, lambda slices: [enhanced(slices[::-1])]], ids=["classic", "enhanced"])
def test_each_slice_is_rescaled_by_its_own_slope(tmp_path, pack):
    slices, expected = slices_of(noise(), modality="CT"), sitk.GetArrayFromImage(noise()) + 1024.0
    for index, each in enumerate(slices):
        each.RescaleSlope, each.RescaleIntercept = 0.5 + index, -index
        expected[index] = expected[index] * (0.5 + index) - index
    write_datasets(pack(slices), tmp_path)
    assert_same(read_image(tmp_path), GRID.image(expected))


def test_unsigned_values_above_the_signed_range_survive(tmp_path):
    write_series(noise(), tmp_path, PixelRepresentation=0)
    assert_same(read_image(tmp_path), GRID.image(sitk.GetArrayFromImage(noise()).view(np.uint16)))


def test_bits_above_the_stored_ones_are_ignored(tmp_path):
    slices = slices_of(noise(), BitsStored=12, HighBit=11)
    for each in slices:
        each.PixelData = (np.frombuffer(each.PixelData, "<i2") & 0x0FFF | 0x4000).tobytes()
    write_datasets(slices, tmp_path)
    assert_same(read_image(tmp_path), noise())


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_other_plain_encodings_are_read(tmp_path, syntax):
    slices = slices_of(noise())
    for each in slices:
        each.file_meta.TransferSyntaxUID = syntax
    write_datasets(slices, tmp_path)
    assert_same(read_image(tmp_path), noise())


def test_files_without_a_preamble_are_read(tmp_path):
    for path in write_series(noise(), tmp_path):
        content = path.read_bytes()
        path.write_bytes(content[144 + int.from_bytes(content[140:144], "little") :])
    assert_same(read_image(tmp_path), noise())


@pytest.mark.parametrize("kind", ["RLE", "jp2klossless", "jpeg_ls_lossless", "bigendian"])
def test_compressed_pixels_are_decoded_and_rescaled_once(tmp_path, kind):
    dataset = pydicom.dcmread(SAMPLES / f"MR_small_{kind}.dcm")
    dataset.RescaleSlope, dataset.RescaleIntercept = 2, -5
    dataset.save_as(tmp_path / "slice")
    expected = pydicom.dcmread(SAMPLES / "MR_small.dcm").pixel_array * 2 - 5
    np.testing.assert_array_equal(sitk.GetArrayFromImage(read_image(tmp_path))[0], expected)


def test_lossless_jpeg_is_decoded(tmp_path):
    picture = noise()[:, :, :1]
    sitk.WriteImage(picture, tmp_path / "packed.dcm", useCompression=True, compressor="JPEG")
    packed, (dataset,) = pydicom.dcmread(tmp_path / "packed.dcm"), slices_of(picture)
    assert packed.file_meta.TransferSyntaxUID == uid.JPEGLosslessSV1
    dataset.file_meta, dataset["PixelData"] = packed.file_meta, packed["PixelData"]
    write_datasets([dataset], tmp_path / "series")
    assert_same(read_image(tmp_path / "series"), picture)


def test_a_compressed_multi_frame_object_is_read(tmp_path):
    whole = enhanced(slices_of(noise(), modality="CT"))
    whole.compress(uid.RLELossless, sitk.GetArrayFromImage(noise()) + 1024, encoding_plugin="pydicom")
    write_datasets([whole], tmp_path)
    assert_same(read_image(tmp_path), noise())


def test_copies_and_stray_files_change_nothing(tmp_path):
    files = write_series(noise(), tmp_path / "DICOM" / "A")
    shutil.copytree(tmp_path / "DICOM" / "A", tmp_path / "DICOM" / "copy")
    renamed = pydicom.dcmread(files[3])
    renamed.SOPInstanceUID = uid.generate_uid()
    write_datasets([renamed], files[0].parent)
    for name in (
        "dicomdirtests/DICOMDIR",
        "test-SR.dcm",
        "liver_1frame.dcm",
        "examples_overlay.dcm",
        "rtdose.dcm",
    ):
        if (SAMPLES / name).exists():
            shutil.copy(SAMPLES / name, files[0].parent)
    write_series(noise()[:, :, :3], tmp_path / "scout", SeriesNumber=2)
    for name, content in {"notes.txt": b"Bring the old films", "empty": b"", "._IM1": bytes(300)}.items():
        (files[0].parent / name).write_bytes(content)
    assert_same(read_image(tmp_path), noise())


def test_a_reference_picture_inside_a_series_is_left_out(tmp_path):
    slices = slices_of(noise())
    extra = slices_of(
        noise(centred_grid(30, (1, 1.5, 2), (90, 0, 0))), SeriesInstanceUID=slices[0].SeriesInstanceUID
    )
    write_datasets([*slices, extra[0]], tmp_path)
    assert_same(read_image(tmp_path), noise())


def test_several_series_are_listed_and_each_can_be_chosen(tmp_path):
    write_series(noise(), tmp_path, SeriesNumber=3, SeriesDescription="Bone")
    files = write_series(noise(seed=1), tmp_path, SeriesNumber=4, SeriesDescription="Soft")
    with pytest.raises(InputError, match=r'series 3 "Bone" \(17 slices\); series 4 "Soft".*@3'):
        read_image(tmp_path)
    for source in f"{tmp_path}@4", files[5], find_series(tmp_path)[1]:
        assert_same(read_image(open_scan(source, "CT").path), noise(seed=1))
    with pytest.raises(InputError, match="has no series 5"):
        read_image(f"{tmp_path}@5")


def test_two_patients_are_kept_apart_even_under_one_series_uid(tmp_path):
    for seed, patient in enumerate("AB"):
        write_series(
            noise(seed=seed), tmp_path, PatientID=patient, SeriesInstanceUID="1.2", StudyInstanceUID="1.3"
        )
    with pytest.raises(InputError, match="2 series of 2 patients"):
        read_image(tmp_path)


def test_two_echoes_are_two_stacks(tmp_path):
    for seed, echo_ms in enumerate((12, 100)):
        write_series(noise(seed=seed), tmp_path, EchoTime=echo_ms, SeriesInstanceUID="1.2")
    assert_same(read_image(f"{tmp_path}@1b"), noise(seed=1))


def test_a_dynamic_series_is_refused(tmp_path):
    for seed in range(6):
        write_series(noise(seed=seed), tmp_path, AcquisitionNumber=seed, SeriesInstanceUID="1.2")
    with pytest.raises(InputError, match="several volumes"):
        read_image(tmp_path)


@pytest.mark.parametrize(
    "heights_mm",
    [[*range(8), *range(9, 20)], [*range(10), *range(12, 40, 3)], [*range(0, 30, 3), *range(30, 34)]],
    ids=["a missing slice", "1 mm then 3 mm", "3 mm then 1 mm"],
)
def test_uneven_slices_are_resampled_by_true_position_with_a_note(tmp_path, heights_mm):
    write_datasets(ramp_slices(heights_mm), tmp_path)
    scan = open_scan(tmp_path, "CT")
    assert scan.grid == Grid((8, 8, heights_mm[-1] + 1))
    np.testing.assert_allclose(scan.voxels[:, 0, 0], 100 * np.arange(heights_mm[-1] + 1), atol=1)
    assert "unevenly spaced" in scan.notes[0]


def test_jitter_just_runs(tmp_path):
    write_datasets(ramp_slices(np.arange(20) + np.random.default_rng(0).uniform(-1e-3, 1e-3, 20)), tmp_path)
    scan = open_scan(tmp_path, "CT")
    assert scan.grid.matches(Grid((8, 8, 20)))
    assert not scan.notes


def test_a_wide_gap_is_refused(tmp_path):
    write_datasets(ramp_slices([*range(10), *range(30, 40)]), tmp_path)
    with pytest.raises(InputError, match="gap of 21 mm"):
        read_header(tmp_path)


def test_slices_that_stray_sideways_are_refused(tmp_path):
    slices = ramp_slices(range(10))
    slices[4].ImagePositionPatient = [5, 0, 4]
    write_datasets(slices, tmp_path)
    with pytest.raises(InputError, match="one stack"):
        read_header(tmp_path)


@pytest.mark.parametrize("kept_bytes", [140, 200, 500, 900, -10])
def test_a_file_that_is_cut_short_is_named_even_at_the_end_of_the_stack(tmp_path, kept_bytes):
    last = write_series(noise(), tmp_path)[-1]
    last.write_bytes(last.read_bytes()[:kept_bytes])
    with pytest.raises(InputError, match=f"{last.name} is cut short"):
        read_image(tmp_path)


def test_a_series_past_the_limit_is_refused_from_its_headers(tmp_path):
    write_series(noise(), tmp_path, Rows=30000, Columns=30000)
    with pytest.raises(InputError, match="too large: 30000 x 30000 x 17"):
        read_image(tmp_path)


def test_a_lone_slice_and_an_empty_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match="no DICOM slices"):
        open_scan(tmp_path, "CT")
    write_series(noise()[:, :, :1], tmp_path)
    with pytest.raises(InputError, match="single 2D slice"):
        open_scan(tmp_path, "CT")


def test_a_title_leaves_out_what_identifies_the_patient(tmp_path):
    write_series(noise(), tmp_path, SeriesDescription="T2 ax QUILLFEATHER_marisol MRN7741902 17.03.1958")
    title = open_series(tmp_path).title
    assert title.startswith('series 1 "T2 ax')
    assert not any(word.lower() in title.lower() for word in (*IDENTIFIERS, "1958"))


@pytest.mark.parametrize(
    ("name", "typed", "left"), [("Wu^Li", "LI_wu oblique", "…_… oblique"), ("王^明", "王明 ax", "…… ax")]
)
def test_a_title_leaves_out_a_short_name_too(tmp_path, name, typed, left):
    attributes = {"SpecificCharacterSet": "ISO_IR 192", "PatientName": name, "SeriesDescription": typed}
    write_series(noise(), tmp_path, **attributes)
    assert open_series(tmp_path).title == f'series 1 "{left}"'


@pytest.mark.parametrize("modality", ["CT", "MR"])
def test_a_scan_knows_the_modality_of_its_series(tmp_path, modality):
    image = sitk.Image(8, 8, 8, sitk.sitkInt16)
    write_series(image, tmp_path, modality=modality)
    assert (open_scan(tmp_path, "scan").modality, open_scan(image, "scan").modality) == (modality, "")
