import gzip
import zipfile
from dataclasses import replace

import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom.sr.codedict import codes
from scipy.spatial.transform import Rotation

from neurospine import InputError
from neurospine.brain import BrainResult
from neurospine.images import Grid, Mask, open_scan, read_image, write_image
from neurospine.results import Code, Provenance, findings
from neurospine.results.dicom import SourceSeries
from Testing import dicom
from Testing.data import data_path
from Testing.dicom_export import (
    figure,
    line_ras,
    read_groups,
    read_segments,
    segment_points_ras,
    validation_errors,
)

OBLIQUE = tuple(Rotation.from_euler("xyz", (12, -7, 25), degrees=True).as_matrix().ravel())
GRID = Grid((45, 37, 16), (0.9, 1.2, 3.0), (-20.0, 14.0, 55.0), OBLIQUE)


def scan_on(grid):
    return grid.image(np.random.default_rng(0).integers(0, 900, grid.shape, np.int16))


def ball(grid, radius_mm, offset_mm=(0, 0, 0)):
    points = grid.to_ras(np.moveaxis(np.indices(grid.shape), 0, -1))
    distances = np.linalg.norm(points - grid.corners_ras().mean(0) - offset_mm, axis=-1)
    return Mask.from_array(distances < radius_mm, grid)


def glioma(grid, series=None, **changes):
    masks = {"WT": ball(grid, 15), "TC": ball(grid, 10, (2, 1, 0)), "ET": ball(grid, 7, (3, 2, 1))}
    provenance = Provenance(inputs={"t1c": series and str(series)})
    return BrainResult.from_masks(masks | changes, provenance=provenance, run_notes=["A speck of 3 mm³."])


def exported(folder, datasets):
    """Write a series, read it as a task would, and export a glioma on it."""
    dicom.write_datasets(datasets, folder / "series")
    result = glioma(open_scan(folder / "series", "T1c").grid, folder / "series")
    result.save(folder / "out", dicom=True)
    return result, folder / "out"


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    return exported(tmp_path_factory.mktemp("usual"), dicom.slices_of(scan_on(GRID)))


@pytest.fixture
def series(usual):
    return usual[1].parent / "series"


def test_overlapping_segments_come_back_voxel_for_voxel(usual):
    result, out = usual
    assert read_segments(out, GRID) == result.masks
    assert pydicom.dcmread(out / "segmentation.dcm").SegmentsOverlap == "YES"


def test_both_objects_are_valid(usual):
    assert validation_errors(usual[1]) == []


def test_each_frame_refers_to_the_image_that_it_lies_on(usual, series):
    images = {image.SOPInstanceUID: image for image in map(pydicom.dcmread, series.iterdir())}
    for frame in pydicom.dcmread(usual[1] / "segmentation.dcm").PerFrameFunctionalGroupsSequence:
        image = images[frame.DerivationImageSequence[0].SourceImageSequence[0].ReferencedSOPInstanceUID]
        assert frame.PlanePositionSequence[0].ImagePositionPatient == image.ImagePositionPatient


def test_both_objects_join_the_patients_study_as_new_series(usual, series):
    image = pydicom.dcmread(next(series.iterdir()))
    objects = [pydicom.dcmread(path) for path in usual[1].glob("*.dcm")]
    for keyword in "PatientName", "PatientID", "AccessionNumber", "StudyInstanceUID":
        assert [each.get(keyword) for each in objects] == [image.get(keyword)] * 2
    assert len({each.SeriesInstanceUID for each in (image, *objects)}) == 3


def test_the_report_has_the_volumes_diameters_and_notes(usual):
    result, out = usual
    groups, (pair,) = read_groups(out), result.measurements.diameters
    segmentation = pydicom.dcmread(out / "segmentation.dcm")
    for segment in segmentation.SegmentSequence:
        group = groups[segment.SegmentLabel]
        volume_ml = result.masks[segment.SegmentLabel].volume_ml
        assert figure(group, "Volume") == (pytest.approx(volume_ml, abs=1e-4), "cm3")
        reference = group["Referenced Segment"][0].ReferencedSOPSequence[0]
        assert reference.ReferencedSOPInstanceUID == segmentation.SOPInstanceUID
        assert reference.ReferencedSegmentNumber == segment.SegmentNumber
    diameters = groups["Lesion 1 ET diameters"]
    assert figure(diameters, "Long axis") == (pytest.approx(pair.longest_mm, abs=1e-4), "mm")
    assert np.allclose(line_ras(diameters, "Perpendicular Axis"), pair.perpendicular_ends_ras, atol=1e-3)
    assert "A speck of 3 mm³." in [item.TextValue for item in groups["Summary"]["Comment"]]


def test_no_other_file_names_the_patient_or_the_study(usual, series):
    image = pydicom.dcmread(next(series.iterdir()))
    secrets = *dicom.IDENTIFIERS, image.StudyDate, image.StudyInstanceUID, image.SeriesInstanceUID
    others = [path for path in usual[1].iterdir() if path.suffix != ".dcm"]
    assert len(others) == 4
    for path in others:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert not [secret for secret in secrets if secret.encode() in content]


def test_dicom_is_written_only_on_request_and_never_left_stale(usual, tmp_path):
    usual[0].save(tmp_path, dicom=True)
    usual[0].save(tmp_path, overwrite=True)
    assert not list(tmp_path.glob("*.dcm"))


@settings(max_examples=6)
@given(st.permutations(range(3)), st.tuples(*[st.booleans()] * 3))
def test_the_axes_order_of_the_result_does_not_matter(usual, tmp_path_factory, order, flips):
    result, out = usual
    grid = Grid.of(sitk.Flip(sitk.PermuteAxes(scan_on(GRID), order), flips))
    turned = BrainResult.from_masks({name: mask.onto(grid) for name, mask in result.masks.items()})
    folder = tmp_path_factory.mktemp("turned")
    turned.save(folder, dicom=out.parent / "series")
    assert read_segments(folder, GRID) == result.masks


def test_an_enhanced_multi_frame_source_is_referred_to_by_frame(tmp_path):
    slices = dicom.slices_of(scan_on(GRID))
    slices = slices[1::2] + slices[::2]
    result, out = exported(tmp_path, [dicom.enhanced(slices)])
    assert read_segments(out, GRID) == result.masks
    assert validation_errors(out) == []
    for frame in pydicom.dcmread(out / "segmentation.dcm").PerFrameFunctionalGroupsSequence:
        image = slices[frame.DerivationImageSequence[0].SourceImageSequence[0].ReferencedFrameNumber - 1]
        assert frame.PlanePositionSequence[0].ImagePositionPatient == image.ImagePositionPatient


def tilted(slices):
    down = np.array(list(slices[0].ImageOrientationPatient[3:]))
    for index, each in enumerate(slices):
        each.ImagePositionPatient = (
            (np.array(list(each.ImagePositionPatient)) + index * down).round(4).tolist()
        )
    return slices


@pytest.mark.parametrize("flaw", [tilted, lambda slices: slices[:7] + slices[8:]], ids=["tilt", "gap"])
def test_segments_on_an_irregular_series_lie_on_its_own_slices(tmp_path, flaw):
    slices = flaw(dicom.slices_of(scan_on(GRID)))
    result, out = exported(tmp_path, slices)
    points = segment_points_ras(out)["WT"]
    assert all(map(result.masks["WT"].contains, points[::7]))
    assert np.allclose(points.mean(0), result.masks["WT"].centre_ras, atol=0.5)
    assert len(points) > 0.8 * result.masks["WT"].count
    assert validation_errors(out) == []


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_what_anonymisers_leave_of_a_header_is_enough(tmp_path):
    slices = dicom.slices_of(
        scan_on(GRID),
        PatientSex="U",
        PatientBirthDate="00000000",
        NumberOfFrames=1,
        SpacingBetweenSlices=-3,
        LossyImageCompression="01",
    )
    for each in slices:
        del each.PatientName, each.AccessionNumber, each.StudyID, each.StudyTime, each.SliceThickness
    result, out = exported(tmp_path, slices)
    assert read_segments(out, GRID) == result.masks
    assert validation_errors(out) == []
    assert pydicom.dcmread(out / "segmentation.dcm").LossyImageCompression == "01"


@pytest.mark.parametrize(
    ("character_set", "name"),
    [("ISO_IR 100", "Größe^Zoë"), (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎")],
)
def test_a_name_in_any_alphabet_survives(tmp_path, character_set, name):
    attributes = {"SpecificCharacterSet": character_set, "PatientName": name, "StudyDescription": name[-2:]}
    _, out = exported(tmp_path, dicom.slices_of(scan_on(GRID), **attributes))
    for each in map(pydicom.dcmread, out.glob("*.dcm")):
        assert (each.PatientName, each.StudyDescription) == (name, name[-2:])


def test_an_oddly_written_name_reaches_no_log(tmp_path, recwarn, caplog, capfd):
    exported(tmp_path, dicom.slices_of(scan_on(GRID), PatientName="Quillfeather"))
    said = [str(warning.message) for warning in recwarn], caplog.text, capfd.readouterr()
    assert "Quillfeather" not in str(said)


def test_an_empty_segment_is_in_the_report_but_not_the_segmentation(series, tmp_path):
    glioma(GRID, series, ET=Mask.empty(GRID)).save(tmp_path, dicom=True)
    assert list(read_segments(tmp_path, GRID)) == ["WT", "TC"]
    assert figure(read_groups(tmp_path)["ET"], "Volume") == (0, "cm3")
    assert validation_errors(tmp_path) == []


def test_a_study_without_a_tumour_gets_only_the_report(series, tmp_path):
    glioma(GRID, series, **dict.fromkeys(["WT", "TC", "ET"], Mask.empty(GRID))).save(tmp_path, dicom=True)
    assert [path.name for path in tmp_path.glob("*.dcm")] == ["measurements.dcm"]
    assert read_groups(tmp_path)["Summary"]["Comment"][0].TextValue == "No tumour was found."
    assert validation_errors(tmp_path) == []


def test_a_corrected_result_is_not_called_automatic(usual, tmp_path):
    result, out = usual
    replace(result, provenance=replace(result.provenance, edited=True)).save(tmp_path, dicom=True)
    first = [pydicom.dcmread(folder / "segmentation.dcm").SegmentSequence[0] for folder in (out, tmp_path)]
    assert [segment.SegmentAlgorithmType for segment in first] == ["AUTOMATIC", "SEMIAUTOMATIC"]


def test_a_scan_that_was_moved_is_exported_where_the_scanner_had_it(usual, series, tmp_path):
    to_world = np.eye(4)
    to_world[:3] = np.column_stack([Rotation.from_euler("x", 20, degrees=True).as_matrix(), (5, -9, 30)])
    grid = Grid.from_ijk_to_ras(GRID.shape, to_world @ GRID.ijk_to_ras)
    moved = BrainResult.from_masks({name: replace(mask, grid=grid) for name, mask in usual[0].masks.items()})
    moved.save(tmp_path, dicom=SourceSeries(sorted(series.iterdir()), to_world))
    assert read_segments(tmp_path, GRID) == usual[0].masks
    lines = [line_ras(read_groups(out)["Lesion 1 ET diameters"], "Long axis") for out in (tmp_path, usual[1])]
    assert np.allclose(lines[0].mean(0), lines[1].mean(0), atol=1e-3)


@pytest.mark.parametrize("shift_mm", [0.5, 3, 40])
def test_a_result_that_lies_elsewhere_is_refused_and_nothing_is_written(series, tmp_path, shift_mm):
    elsewhere = replace(GRID, origin=tuple(GRID.origin + np.array(OBLIQUE[0::3]) * shift_mm * 0.9))
    with pytest.raises(InputError, match="does not lie on this DICOM series"):
        glioma(elsewhere, series).save(tmp_path / "out", dicom=True)
    assert not list(tmp_path.iterdir())


def test_a_scan_that_is_not_dicom_is_refused(tmp_path):
    write_image(scan_on(GRID), tmp_path / "t1c.nii.gz")
    for source in None, tmp_path / "t1c.nii.gz":
        with pytest.raises(InputError, match="not read from DICOM"):
            glioma(GRID, source).save(tmp_path / "out", dicom=True)


def test_a_series_without_a_frame_of_reference_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no FrameOfReferenceUID"):
        exported(tmp_path, dicom.slices_of(scan_on(GRID), FrameOfReferenceUID=""))


def test_separate_segments_on_a_real_ct_come_back_and_are_valid(tmp_path):
    zipfile.ZipFile(data_path("spine/dicom/CRLM-CT-1006.zip")).extractall(tmp_path / "ct")
    grid = Grid.of(read_image(tmp_path / "ct"))
    result = glioma(grid, tmp_path / "ct")
    whole, core, _ = result.segments
    result = replace(result, segments=(replace(whole, mask=whole.mask - core.mask), core))
    result.save(tmp_path / "out", dicom=True)
    assert read_segments(tmp_path / "out", grid) == result.masks
    assert pydicom.dcmread(tmp_path / "out/segmentation.dcm").SegmentsOverlap == "NO"
    assert validation_errors(tmp_path / "out") == []


@pytest.mark.skipif(pydicom.__version_info__[0] == "2", reason="needs the newer highdicom and dictionary")
class TestAgainstTheLibraries:
    def test_the_colours_are_the_segments_own(self, usual):
        described = pydicom.dcmread(usual[1] / "segmentation.dcm").SegmentSequence
        for segment, description in zip(usual[0].segments, described, strict=True):
            colour = highdicom.color.CIELabColor.from_dicom_value(description.RecommendedDisplayCIELabValue)
            assert np.allclose(colour.to_rgb(), np.multiply(segment.kind.rgb, 255), atol=1.5)

    def test_highdicom_reads_the_segmentation_as_a_volume(self, usual):
        volume = highdicom.seg.segread(usual[1] / "segmentation.dcm").get_volume()
        assert volume.array.sum((0, 1, 2)).tolist() == [mask.count for mask in usual[0].masks.values()]
        assert volume.spacing == pytest.approx(GRID.spacing[::-1])

    def test_every_shared_code_is_in_dicoms_dictionary(self):
        shared = [code for code in vars(findings).values() if isinstance(code, Code)]
        known = {
            (scheme, code.value, code.meaning.lower())
            for scheme in {code.scheme for code in shared}
            for code in getattr(codes, scheme).concepts.values()
        }
        assert [code for code in shared if (code.scheme, code.value, code.meaning.lower()) not in known] == []
