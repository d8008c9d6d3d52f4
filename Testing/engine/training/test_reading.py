from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from neurospine import brain
from neurospine.errors import InputError
from neurospine.images import Grid, Mask, write_image
from neurospine.results import Provenance, Segment
from neurospine.results.seg_nrrd import write_segmentation
from neurospine.training.reading import read_case
from Testing.data import sequences_of, write_images
from Testing.engine.training import shapes
from Testing.engine.training.shapes import dataset_in

voxels = sitk.GetArrayFromImage


def read_only_case(task, data):
    (case,) = dataset_in(task, data, 0, 0).training
    return read_case(task, case)


@pytest.fixture
def result(tmp_path):
    """A glioma result whose scans lie outside the data folder."""
    case = shapes.glioma()
    paths = write_images(sequences_of(case), tmp_path / "scans")
    labels = case["labels"]
    masks = {"WT": labels > 0, "TC": (labels == 1) | (labels == 3), "ET": labels == 3}
    return brain.BrainResult.from_masks(
        {name: Mask.from_image(image) for name, image in masks.items()},
        provenance=Provenance(inputs={name: str(path) for name, path in paths.items()}),
        images=sequences_of(case),
    )


def test_a_result_that_nobody_corrected_is_not_trained_on(result, tmp_path):
    result.save(tmp_path / "data" / "a")
    with pytest.raises(InputError, match="nobody has corrected it"):
        dataset_in("brain", tmp_path / "data", 0, 0)


def test_results_corrected_in_the_panel_bring_their_scans_and_are_one_patient_if_they_share_them(
    result, tmp_path
):
    corrected = replace(result, provenance=replace(result.provenance, edited=True))
    corrected.save(tmp_path / "data" / "a")
    scans = read_only_case("brain", tmp_path / "data")
    np.testing.assert_array_equal(voxels(scans["labels"]), voxels(shapes.glioma()["labels"]))
    np.testing.assert_array_equal(voxels(scans["t1c"]), voxels(shapes.glioma()["t1c"]))
    true_ml = Mask.from_image(shapes.glioma()["brain"]).volume_ml
    assert Mask.from_image(scans["brain"]).volume_ml == pytest.approx(true_ml, rel=0.05)
    corrected.save(tmp_path / "data" / "b")
    with pytest.raises(InputError, match="one patient"):
        dataset_in("brain", tmp_path / "data", 0.5, 0)


@pytest.mark.parametrize("name", ["segmentation.seg.nrrd", "labels.nii.gz"])
def test_the_file_that_was_saved_over_is_the_one_trained_on(result, tmp_path, name):
    result.save(tmp_path / "data" / "a")
    edited = brain.BrainResult.from_masks(result.masks | {"ET": Mask.empty(result.grid)})
    if name == "labels.nii.gz":
        write_image(edited.labels(), tmp_path / "data" / "a" / name)
    else:
        write_segmentation(edited.segments[::-1], edited.grid, tmp_path / "data" / "a" / name)
    np.testing.assert_array_equal(
        voxels(read_only_case("brain", tmp_path / "data")["labels"]), voxels(edited.labels())
    )


def test_enhancement_labelled_4_is_read_as_3(tmp_path):
    case = shapes.glioma()
    write_images(case | {"labels": sitk.ChangeLabel(case["labels"], {3: 4})}, tmp_path / "a")
    np.testing.assert_array_equal(voxels(read_only_case("brain", tmp_path)["labels"]), voxels(case["labels"]))


def test_vertebrae_drawn_in_slicer_get_the_values_of_their_names(tmp_path):
    case = shapes.spine()
    write_images({"ct": case["ct"]}, tmp_path / "a")
    kinds = {20: "l1", 21: "L2 vertebra", 22: "L3"}
    segments = [
        Segment(replace(brain.REGIONS["WT"], name=name), Mask.from_image(case["labels"] == value))
        for value, name in kinds.items()
    ]
    write_segmentation(segments, Grid.of(case["ct"]), tmp_path / "a" / "Segmentation.seg.nrrd")
    np.testing.assert_array_equal(voxels(read_only_case("spine", tmp_path)["labels"]), voxels(case["labels"]))


def moved(image):
    return replace(Grid.of(image), origin=(500.0, 0.0, 0.0)).image(voxels(image))


@pytest.mark.parametrize(
    ("task", "spoil", "cause"),
    [
        ("spine", lambda labels: labels > 0, "too large for C1"),
        ("spine", lambda labels: labels * 2, "the label 40"),
        ("spine", moved, "lie outside"),
        ("aneurysm", lambda labels: (labels > 0) * 2, "no sac"),
        ("brain", lambda labels: labels > 0, "only the label 1"),
    ],
)
def test_labels_that_would_teach_something_wrong_are_refused(tmp_path, task, spoil, cause):
    case = {"spine": shapes.spine, "aneurysm": shapes.aneurysm, "brain": shapes.glioma}[task]()
    write_images(case | {"labels": spoil(case["labels"])}, tmp_path / "a")
    with pytest.raises(InputError, match=cause):
        read_only_case(task, tmp_path)
