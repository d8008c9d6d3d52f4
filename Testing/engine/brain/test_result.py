import json
import pickle
from dataclasses import replace

import pytest
import SimpleITK as sitk

from neurospine import brain
from neurospine.images import Grid, Mask
from neurospine.results import Provenance, read_segmentation


@pytest.fixture(scope="module")
def a_phantom():
    return brain.phantom()


@pytest.fixture(scope="module")
def a_result(a_phantom):
    provenance = Provenance(inputs={"t1c": "/scans/Jane Doe/t1c.nii"})
    return brain.BrainResult.from_masks(a_phantom.masks, images=a_phantom.images, provenance=provenance)


def test_the_folder_holds_the_labels_the_segments_the_figures_and_the_report(a_result, a_phantom, tmp_path):
    report = a_result.save(tmp_path, label="Case <12>").read_text("utf-8")
    image = sitk.ReadImage(tmp_path / "labels.nii.gz")
    labels, (whole, core, enhancing) = sitk.GetArrayFromImage(image), a_phantom.masks.values()
    assert [Mask.from_array(labels == value, Grid.of(image)) for value in (1, 2, 3)] == [
        core - enhancing,
        whole - core,
        enhancing,
    ]
    assert {
        each.name: each.mask for each in read_segmentation(tmp_path / "segmentation.seg.nrrd")[1]
    } == a_phantom.masks
    record = json.loads((tmp_path / "measurements.json").read_bytes())
    assert (record["format"], record["notes"]) == (1, [])
    assert record["regions"]["ET"]["volume_ml"] == pytest.approx(enhancing.count / 1000)
    assert f"{record['lesions'][0]['diameters'][0]['longest_mm']:.1f} mm" in report
    assert "Case &lt;12&gt;" in report


def test_the_report_does_not_name_the_input_files(a_result):
    assert "Jane" not in a_result.report().html()


def test_a_region_without_its_sequence_is_said_to_be_not_assessable(a_phantom):
    result = brain.BrainResult.from_masks(
        {"WT": a_phantom.masks["WT"]}, images={"t2": a_phantom.images["t2"]}
    )
    assert result.tables()[0].rows[0][-2:] == ["not assessable"] * 2
    assert "Enhancing tumour (ET) is not assessable without T1c." in result.notes
    assert "diameters of 1 WT" in result.report().html()


def test_enhancement_painted_outside_the_core_extends_it_and_says_so(a_phantom):
    masks = a_phantom.masks
    result = brain.BrainResult.from_masks(masks | {"ET": masks["WT"]})
    assert result.masks["TC"] == masks["WT"]
    assert result.notes == ["TC was extended to hold the regions inside it."]


def test_without_its_images_a_result_is_small_enough_to_pass_around(a_result):
    sent = pickle.dumps(replace(a_result, images={}))
    assert len(sent) < 1e6
    assert repr(pickle.loads(sent)) == repr(a_result)
