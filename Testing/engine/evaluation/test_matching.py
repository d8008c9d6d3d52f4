import numpy as np
import pytest
import SimpleITK as sitk

from neurospine import InputError
from neurospine.brain import BrainResult
from neurospine.evaluation import evaluate
from neurospine.images import Grid, write_image
from neurospine.images.resample import crop
from Testing.shapes import centred_grid, ellipsoid

GRID = centred_grid(50)
WT, TC, ET = (ellipsoid(GRID, radius_mm) for radius_mm in (15, 10, 6))
ELSEWHERE = ellipsoid(GRID, 3, (20, 20, 0))
GLIOMA = BrainResult.from_masks({"WT": WT, "TC": TC, "ET": ET})
PERFECT = {"WT": 1, "TC": 1, "ET": 1}


def labels(*masks_and_values, dtype=np.uint8):
    voxels = np.zeros(GRID.shape, dtype)
    for mask, value in masks_and_values:
        voxels[mask.within(GRID.box)] = value
    return GRID.image(voxels)


def coded(oedema, necrosis, enhancing, *more):
    return labels((WT, oedema), (TC, necrosis), (ET, enhancing), *more)


def dices(result, reference, **options):
    return {name: scores.dice for name, scores in evaluate(result, reference, **options).segments.items()}


@pytest.mark.parametrize(
    ("reference", "shown"),
    [
        (coded(2, 1, 4), "brats2021"),
        (coded(2, 1, 3), "brats2023"),
        (coded(2, 1, 3, (ELSEWHERE, 4)), "brats2024"),
    ],
)
def test_a_gliomas_result_is_scored_by_region_in_any_years_coding(reference, shown):
    assert dices(GLIOMA, reference) == PERFECT
    assert shown in evaluate(GLIOMA, reference).notes[0]


@pytest.mark.parametrize("stored", ["", "labels.nii.gz", "segmentation.seg.nrrd"])
def test_every_stored_form_of_a_result_is_known_for_a_glioma_and_for_what_it_lacks(tmp_path, stored):
    GLIOMA.save(tmp_path / "all")
    BrainResult.from_masks({"TC": TC, "ET": ET}).save(tmp_path / "t1c")
    assert dices(tmp_path / "all" / stored, coded(2, 1, 4)) == PERFECT
    assert dices(coded(2, 1, 4), tmp_path / "all" / stored, convention="brats") == PERFECT
    assert dices(tmp_path / "t1c" / stored, coded(2, 1, 4)) == {"TC": 1, "ET": 1}


def test_plain_label_maps_are_grouped_only_on_request():
    assert dices(coded(2, 1, 3), coded(2, 1, 4)) == {"1": 1, "2": 1, "3": 0, "4": 0}
    assert dices(coded(2, 1, 3), coded(2, 1, 4), convention="brats") == PERFECT
    assert dices(coded(2, 1, 3), coded(2, 1, 4), convention="brats2021") == PERFECT
    assert dices(coded(2, 1, 3), coded(1, 2, 3), convention="decathlon", result_convention="brats") == PERFECT
    assert dices(coded(2, 1, 3), coded(7, 8, 9), convention="binary") == {"1": 1}


@pytest.mark.parametrize(
    ("reference", "convention"), [(coded(1, 2, 3), "decathlon"), (labels((WT, 2), (TC, 4)), "brats2021")]
)
def test_an_ambiguous_coding_is_not_guessed(reference, convention):
    with pytest.raises(InputError, match=convention):
        evaluate(GLIOMA, reference)
    assert dices(GLIOMA, reference, convention=convention)["TC"] == 1


def test_a_label_that_the_convention_lacks_is_refused():
    with pytest.raises(InputError, match="label 4"):
        evaluate(GLIOMA, coded(2, 1, 4), convention="brats2023")


@pytest.mark.parametrize(
    "reference",
    [
        {"Whole tumor": WT, "tumour_core": TC, "Enhancing tumour (ET)": ET},
        {"Edema": WT - TC, "Necrotic core": TC - ET, "Enhancing": ET, "Resection cavity": ELSEWHERE},
    ],
)
def test_regions_and_tissues_are_recognised_as_people_name_them(reference):
    assert dices(GLIOMA, reference) == PERFECT


def test_a_single_mask_is_a_gliomas_whole_tumour():
    assert dices(GLIOMA, WT.image()) == dices(GLIOMA, {"Segment_1": WT}) == {"WT": 1}


def test_binary_masks_are_one_segment_whatever_their_value_or_type():
    assert dices(labels((WT, 255)), labels((WT, 1), dtype=np.float32)) == {"1": 1}
    assert dices(labels((WT, 20)), labels((WT, 21))) == {"20": 0, "21": 0}


def test_names_match_in_any_letter_case_and_a_missing_segment_counts():
    assert dices({"L1": ET}, {"l1": ET, "L2": ELSEWHERE}) == {"L1": 1, "L2": 0}


def test_a_cropped_reference_hides_no_false_positive():
    cropped = evaluate((WT | ELSEWHERE).image(), crop(WT.image(), WT.box))
    assert cropped.record() == evaluate((WT | ELSEWHERE).image(), WT.image()).record()
    assert cropped.segments["1"].precision < 1


def test_different_grids_are_compared_in_the_patients_space():
    off_centre = ellipsoid(GRID, (6, 10, 14), (8, 4, 0))
    assert dices(sitk.DICOMOrient(off_centre.image(), "PIR"), off_centre.image()) == {"1": 1}
    oblique = ellipsoid(centred_grid(60, (0.6, 0.6, 1.5), (20, 30, 40)), (6, 10, 14), (8, 4, 0))
    assert dices(oblique.image(), off_centre.image())["1"] > 0.95


def test_grids_that_do_not_meet_are_refused():
    with pytest.raises(InputError, match="no overlap"):
        evaluate(WT.image(), Grid((9, 9, 9), origin=(500, 0, 0)).image(np.ones((9, 9, 9), np.uint8)))


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_a_scan_given_as_a_reference_is_refused(tmp_path, dtype):
    write_image(
        GRID.image(np.random.default_rng(0).uniform(0, 900, GRID.shape).astype(dtype)), tmp_path / "t1.nii"
    )
    with pytest.raises(InputError, match=r"t1\.nii.*label map"):
        evaluate(GLIOMA, tmp_path / "t1.nii")


def test_a_result_folder_is_scored_as_it_was_corrected(tmp_path):
    BrainResult.from_masks({"WT": TC, "TC": ET, "ET": ET}).save(tmp_path)
    write_image(coded(2, 1, 3), tmp_path / "labels.nii.gz")
    assert dices(tmp_path, coded(2, 1, 4)) == PERFECT
    write_image(coded(2, 1, 4), tmp_path / "labels.nii.gz")
    with pytest.raises(InputError, match="has the label 4"):
        evaluate(tmp_path, coded(2, 1, 4))


@pytest.mark.parametrize("value", [1, 255])
def test_a_binary_reference_is_all_the_sacs_or_all_the_vertebrae(value):
    one, both = labels((ET, value)), labels((ET | ELSEWHERE, value))
    assert dices({"Aneurysm 1": ET, "Vessel": TC - ET}, one) == {"Aneurysm 1": 1}
    assert dices({"Aneurysm 1": ET, "Aneurysm 2": ELSEWHERE, "Vessel": TC - ET}, both) == {"Aneurysms": 1}
    assert dices({"L5": ET, "Sacrum": ELSEWHERE}, both) == {"Vertebrae": 1}


def test_a_studys_folder_is_not_taken_for_a_damaged_result(tmp_path):
    with pytest.raises(InputError, match="Give the segmentation's file"):
        evaluate(GLIOMA, tmp_path)


@pytest.mark.parametrize("typed", ["BraTS 2021", "brats-2021", " BRATS_2021"])
def test_a_convention_is_known_as_typed(typed):
    assert dices(coded(2, 1, 4), coded(2, 1, 4), convention=typed, result_convention=typed) == PERFECT


def test_the_volume_of_a_small_aneurysm_can_be_read():
    sac = {"Sac": ellipsoid(GRID, 1.1)}
    assert evaluate(sac, sac).tables()[1].rows[0][-2:] == ["0.0070", "0.0070"]
