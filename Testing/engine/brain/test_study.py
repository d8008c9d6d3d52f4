"""From files as users have them to the outline: odd values, swapped sequences, movement and DICOM."""

import json
import pickle
from dataclasses import asdict, replace

import numpy as np
import pytest
import SimpleITK as sitk

from neurospine import InputError, brain
from neurospine.brain.inputs import open_study
from neurospine.brain.outlining.bias import without_bias
from neurospine.brain.study.intensities import as_scanned
from neurospine.brain.study.swaps import swap_notes
from neurospine.cli import main
from neurospine.evaluation import evaluate
from neurospine.images import Grid, Mask, Scan, moved, read_image, write_image
from neurospine.images.motion import rigid
from neurospine.results import Provenance
from Testing.data import brain_pack, sequences_of
from Testing.dicom import IDENTIFIERS, write_study
from Testing.shapes import dice


@pytest.fixture(scope="module")
def studies():
    return {
        "stripped": sequences_of(brain_pack("validation", "BraTS2021_00000")),
        "skull on": sequences_of(brain_pack("scanner-like", "BraTS2021_00000")),
    }


@pytest.fixture(scope="module")
def results(studies):
    return {kind: brain.segment(**images) for kind, images in studies.items()}


def changed(image, change):
    return Grid.of(image).image(change(sitk.GetArrayFromImage(image)).astype(np.float32))


def scattered(voxels, values, where=True):
    places = np.random.default_rng(0).choice(np.flatnonzero(np.broadcast_to(where, voxels.shape)), 300, False)
    voxels.flat[places] = np.resize(values, 300)
    return voxels


def z_scored_inside(voxels):
    return np.where(voxels, (voxels - voxels[voxels > 0].mean()) / voxels[voxels > 0].std(), 0)


def noisy_and_offset(voxels):
    return voxels + np.random.default_rng(0).rayleigh(voxels.max() / 300, voxels.shape) + 2 * voxels.max()


CHANGES = {
    "z-scored": lambda voxels: (voxels - voxels.mean()) / voxels.std(),
    "z-scored inside": z_scored_inside,
    "negative": lambda voxels: voxels - 2 * voxels.max(),
    "offset": noisy_and_offset,
    "tiny": lambda voxels: voxels * 1e-25,
    "huge": lambda voxels: voxels * 1e25,
    "outliers": lambda voxels: scattered(voxels, [1e9, -1e9, 3e38]),
    "NaN": lambda voxels: scattered(voxels, [np.nan, np.inf, -np.inf]),
    "NaN outside": lambda voxels: np.where(voxels, voxels, np.nan),
    "padded": lambda voxels: np.where(voxels, voxels, -32768),
}


@pytest.mark.parametrize("kind", ["stripped", "skull on"])
def test_a_usual_scan_is_untouched(studies, kind):
    assert all(as_scanned(Scan(image, "T2")).image is image for image in studies[kind].values())


@pytest.mark.parametrize("kind", ["stripped", "skull on"])
@pytest.mark.parametrize("change", CHANGES)
def test_odd_values_come_back_in_proportion_to_the_scanners(studies, kind, change):
    image = studies[kind]["flair"]
    scan = as_scanned(Scan(changed(image, CHANGES[change]), "FLAIR"))
    clean, mended = (each / each.mean() for each in (sitk.GetArrayViewFromImage(image), scan.voxels))
    assert np.abs(mended - clean).mean() < 0.08


@pytest.mark.parametrize("kind", ["stripped", "skull on"])
def test_odd_values_give_the_clean_studys_outline_and_are_reported(studies, results, kind):
    changes = {"t1": "outliers", "t1c": "z-scored inside", "t2": "NaN", "flair": "negative"}
    result = brain.segment(**{name: changed(studies[kind][name], CHANGES[changes[name]]) for name in changes})
    assert all(dice(mask, results[kind].masks[name]) > 0.97 for name, mask in result.masks.items())
    notes = " ".join(result.notes)
    assert all(
        text in notes for text in ("T2: 300 voxels were NaN", "T1: 300 voxels lay", "FLAIR: its values")
    )


def test_a_label_map_is_refused_as_a_sequence():
    with pytest.raises(InputError, match="like a label map"):
        open_study(None, {"flair": brain_pack("validation", "BraTS2021_00000")["labels"]})


@pytest.mark.parametrize(
    "copy",
    [
        lambda image: image,
        lambda image: sitk.DICOMOrient(sitk.Cast(image * 3, sitk.sitkInt32), "PIL"),
        lambda image: moved(image, rigid((0, 0, 5), (9, 0, 0))),
    ],
    ids=["itself", "rescaled and reordered", "moved"],
)
def test_one_volume_for_two_sequences_is_refused(studies, copy):
    image = studies["stripped"]["t2"]
    with pytest.raises(InputError, match="T2 and FLAIR are the same image"):
        open_study(None, {"t2": image, "flair": copy(image)})


@pytest.mark.parametrize("kind", ["stripped", "skull on"])
@pytest.mark.parametrize(
    ("roles", "warning"),
    [
        ({"t1": "t1", "t1c": "t1c", "t2": "t2", "flair": "flair"}, None),
        ({"t1": "t1c", "t1c": "t1", "t2": "t2"}, "T1 and T1c seem to be swapped"),
        ({"t2": "flair", "flair": "t2"}, "T2 and FLAIR seem to be swapped"),
        ({"t1": "t1", "flair": "t2"}, "The FLAIR seems to be a T2"),
    ],
)
def test_swapped_sequences_are_noticed(results, kind, roles, warning):
    result = results[kind]
    scans = {role: Scan(result.images[name], role) for role, name in roles.items()}
    notes = swap_notes(scans, result.preparation.brain())
    assert [note.partition(":")[0] for note in notes] == ([warning] if warning else [])


def test_a_swap_and_a_missing_sequence_reach_the_reader(studies):
    notes = brain.segment(t2=studies["stripped"]["flair"], flair=studies["stripped"]["t2"]).notes
    assert any("swapped" in note for note in notes)
    assert any("has no T1 or T1c" in note for note in notes)


def test_another_patients_sequence_is_refused(studies):
    stranger = brain_pack("validation", "BraTS19_TCIA01_131_1")["flair"]
    with pytest.raises(InputError, match=r"FLAIR could not be aligned with T1c.*--flair none"):
        open_study(None, studies["stripped"] | {"flair": stranger})


@pytest.mark.parametrize("sequence", ["t1", "flair"])
@pytest.mark.parametrize("own", [(), ("t2",)])
def test_a_stranger_with_a_similar_head_is_refused(sequence, own):
    images = brain_pack("heads", "ms-long-04-1")
    stranger = brain_pack("heads", "ms-long-03-2")[sequence]
    with pytest.raises(InputError, match="one patient's"):
        open_study(None, {"t1c": images["t1"], sequence: stranger} | {name: images[name] for name in own})


def test_a_noisy_sequence_that_agrees_no_better_than_a_strangers_is_kept(studies):
    def noisy(voxels):
        return voxels + np.random.default_rng(0).normal(0, 0.3 * np.quantile(voxels, 0.95), voxels.shape)

    images = studies["skull on"]
    flair = open_study(None, {"t1c": images["t1c"], "flair": changed(images["flair"], noisy)})["flair"]
    assert 0.12 < flair.alignment.fit.agreement < 0.22


def test_where_the_reference_has_artefacts_another_sequence_finds_the_misfit():
    images = sequences_of(brain_pack("train", "Brats18_CBICA_AQQ_1"))
    alone = open_study(None, {"t1c": images["t1c"], "t2": images["t2"]})["t2"]
    assert "agrees poorly" in alone.notes[0]
    witnessed = open_study(None, images)["t2"]
    assert witnessed.alignment.fit.agreement > 2 * alone.alignment.fit.agreement
    assert not witnessed.notes


def test_an_aligned_study_is_used_exactly_as_it_is(studies, results):
    assert all(results["stripped"].images[name] is image for name, image in studies["stripped"].items())
    assert not [note for note in results["stripped"].notes if "left out" not in note]


def test_alignment_can_be_turned_off(studies):
    scans = open_study(None, studies["skull on"], align=False)
    assert all(scans[name].image is image for name, image in studies["skull on"].items())


def test_a_turned_header_gives_the_same_voxels(studies, results):
    motion = rigid((6, -4, 7), (8, -5, 4))
    result = brain.segment(**{name: moved(image, motion) for name, image in studies["stripped"].items()})
    for name, expected in results["stripped"].masks.items():
        assert dice(replace(result.masks[name], grid=expected.grid), expected) > 0.99


def test_a_4d_file_runs_only_when_its_order_is_given(studies, tmp_path):
    order, path = ["flair", "t1", "t1c", "t2"], tmp_path / "study.nii"
    write_image(sitk.JoinSeries([studies["stripped"][name] for name in order]), path)
    for channels, cause in (
        ((), "--channels"),
        ("flair,t1", "4 volumes"),
        ("t2 t2 t1 t1c", "each channel once"),
    ):
        with pytest.raises(InputError, match=cause):
            open_study(path, {}, channels=channels)
    scans = open_study(path, {}, channels="FLAIR, none, T1gd, T2w")
    assert {name: sitk.Hash(scan.image) for name, scan in scans.items()} == {
        name: sitk.Hash(studies["stripped"][name]) for name in ("t1c", "t2", "flair")
    }


def test_n4_removes_most_of_a_known_shading():
    image = brain.phantom(tumour=False).images["t1"]
    shading = np.exp(np.linspace(-0.4, 0.4, image.GetWidth()))
    inside = Mask.from_image(image)
    corrected = without_bias(Scan(changed(image, lambda voxels: voxels * shading), "T1"), inside)
    where = inside.within(inside.grid.box)
    left = np.log(corrected.voxels[where] / sitk.GetArrayViewFromImage(image)[where])
    assert left.std() < 0.3 * np.log(np.broadcast_to(shading, where.shape)[where]).std()


def test_a_result_rebuilt_from_json_and_the_scans_as_given_shows_the_same_report(studies, results):
    result = pickle.loads(pickle.dumps(replace(results["skull on"], images={})))
    provenance = Provenance(**json.loads(json.dumps(asdict(result.provenance))))
    rebuilt = brain.BrainResult.from_masks(result.masks, provenance=provenance, images=studies["skull on"])
    for name, image in rebuilt.aligned_images().items():
        assert Grid.of(image).matches(Grid.of(results["skull on"].aligned_images()[name]))
    figure = rebuilt.figures()[-1]
    assert figure.title == "Alignment and brain mask"
    assert all(0.2 < picture.outlines[0].inside.mean() < 0.7 for picture in figure.pictures)
    assert sum("moved" in picture.caption for picture in figure.pictures) == 6


def test_a_dicom_study_is_segmented_says_what_it_chose_and_names_no_one(studies, results, tmp_path, capsys):
    folder, output = tmp_path / "Größe 患者 1", tmp_path / "Größe 患者 1 out"
    write_study(studies["skull on"], folder)
    assert main(["brain", str(folder), "-o", str(output), "--bias-correction"]) == 0
    assert 'T1c:   series 9 "t1_mprage_tra"' in capsys.readouterr().out
    labels = read_image(output / "labels.nii.gz")
    assert Grid.of(labels).matches(Grid.of(studies["skull on"]["t1c"]))
    assert dice(Mask.from_image(labels), results["skull on"].masks["WT"]) > 0.9
    written = b"".join(path.read_bytes() for path in output.iterdir()).decode("latin-1")
    assert all(text in written for text in ("FLAIR is series 4", "Moved into alignment", "removed with N4"))
    assert not any(word in written for word in IDENTIFIERS)


def test_a_scanner_like_study_is_outlined_well(results):
    labels = brain_pack("scanner-like", "BraTS2021_00000")["labels"]
    assert all(each.dice > 0.8 for each in evaluate(results["skull on"], labels).segments.values())


@pytest.mark.parametrize("name", ["ms-long-03-2", "ms-long-19-2"])
def test_no_tumour_is_found_in_a_real_head_without_one(name):
    result = brain.segment(**sequences_of(brain_pack("heads", name)))
    assert result.masks["WT"].volume_ml < 1
    assert not any("seem" in note or "poorly" in note for note in result.notes)
