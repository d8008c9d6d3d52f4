import itertools

import numpy as np
import pytest
import SimpleITK as sitk
import torch

from neurospine import Cancelled, InputError, brain
from neurospine.brain.inputs import open_study
from neurospine.brain.outlining import cascade
from neurospine.brain.outlining.hints import ranked_hints
from neurospine.brain.outlining.locate import locate
from neurospine.brain.outlining.outliner import Outliner
from neurospine.brain.outlining.refine import View, refine
from neurospine.evaluation import evaluate
from neurospine.images import Grid, Mask, resample
from neurospine.networks import Runner, choose_models, inference
from Testing.data import brain_names, brain_pack, sequences_of
from Testing.shapes import dice, ellipsoid


@pytest.fixture(scope="module")
def a_phantom():
    return brain.phantom()


@pytest.fixture(scope="module")
def a_study():
    return brain_pack("validation", "BraTS2021_00000")


@pytest.fixture(scope="module")
def its_result(a_study):
    return brain.segment(**sequences_of(a_study), device="cpu")


def outliner_of(study, runner):
    scans, (locate_model, refine_model) = open_study(None, sequences_of(study)), choose_models(brain.MODELS)
    return Outliner(scans, locate(scans, locate_model, Runner("cpu")), refine_model, runner)


def test_a_real_glioma_is_outlined_in_nested_regions_on_its_own_grid(a_study, its_result):
    whole, core, enhancing = its_result.masks.values()
    assert its_result.grid == Grid.of(a_study["t1c"])
    assert not core - whole
    assert not enhancing - core
    assert all(each.dice > 0.88 for each in evaluate(its_result, a_study["labels"]).segments.values())
    assert its_result.provenance.models.keys() == set(brain.MODELS)


def test_float32_gives_the_outline_that_the_processors_own_precision_does(a_study, its_result, monkeypatch):
    monkeypatch.setattr(inference, "precision", lambda device: torch.float32)
    exact = brain.segment(**sequences_of(a_study), device="cpu")
    assert all(dice(mask, its_result.masks[name]) > 0.99 for name, mask in exact.masks.items())


def test_tiling_hardly_changes_the_outline(a_study):
    whole, tiled = (refine(outliner_of(a_study, Runner("cpu", limit))).masks for limit in (200**3, 72**3))
    assert all(dice(whole[name], tiled[name]) > 0.98 for name in whole)


@pytest.mark.parametrize(
    ("sequences", "regions"),
    [
        (["flair"], ["WT"]),
        (["t1", "t2"], ["WT"]),
        (["t1c"], ["TC", "ET"]),
        (["t1c", "flair"], ["WT", "TC", "ET"]),
    ],
)
def test_a_subset_of_sequences_gives_only_the_regions_that_it_can_show(
    a_study, its_result, sequences, regions
):
    result = brain.segment(**{name: a_study[name] for name in sequences})
    assert list(result.masks) == regions
    assert [
        name for name, each in result.measurements.regions.items() if each.volume_ml is not None
    ] == regions
    assert all(dice(mask, its_result.masks[name]) > 0.7 for name, mask in result.masks.items())


def test_an_oblique_thick_scan_gives_the_same_anatomy_in_any_storage_order(a_phantom):
    turn = sitk.Euler3DTransform((0, 0, 0), 0.2, 0.1, -0.15)
    size, spacing = np.array([200, 220, 56]), np.array([0.9, 0.9, 3])
    grid = Grid(
        tuple(size.tolist()), tuple(spacing), turn.TransformPoint(-spacing * size / 2), turn.GetMatrix()
    )
    oblique = {name: grid.image(resample(a_phantom.images[name], grid)) for name in ("t1c", "flair")}
    expected = brain.segment(**oblique).masks
    assert dice(expected["TC"], a_phantom.masks["TC"].onto(grid)) > 0.9
    for orientation in "RAS", "PIL":
        stored = {name: sitk.DICOMOrient(image, orientation) for name, image in oblique.items()}
        result = brain.segment(**stored)
        assert result.grid == Grid.of(stored["t1c"])
        assert all(dice(mask.onto(grid), expected[name]) > 0.99 for name, mask in result.masks.items())


def test_two_distant_foci_are_two_lesions_each_outlined_in_its_own_box(a_phantom):
    images = {}
    for name, image in a_phantom.images.items():
        voxels = sitk.GetArrayFromImage(image)
        middle = voxels.shape[2] // 2
        voxels[..., middle:] = voxels[:, ::-1, middle - 1 :: -1]
        images[name] = Grid.of(image).image(voxels)
    result = brain.segment(**images)
    assert sorted(np.sign(lesion.centre_ras[0]) for lesion in result.measurements.lesions) == [-1, 1]
    assert result.masks["ET"].volume_ml == pytest.approx(2 * a_phantom.masks["ET"].volume_ml, rel=0.15)


def test_a_box_grows_until_the_tumour_no_longer_touches_its_sides(a_study, its_result):
    outliner = outliner_of(a_study, Runner("cpu"))
    outliner.located.suspects[:] = [
        ellipsoid(outliner.located.brain.grid, 6, its_result.masks["TC"].centre_ras)
    ]
    masks = refine(outliner).masks
    assert dice(masks["TC"], its_result.masks["TC"]) > 0.97


def test_the_skull_may_be_on():
    head = brain_pack("scanner-like", "BraTS2021_00000")
    assert evaluate(brain.segment(t1c=head["t1c"]), head["labels"]).segments["TC"].dice > 0.85


def test_a_brain_without_a_tumour_gives_an_empty_result_that_says_so(tmp_path):
    result = brain.segment(**sequences_of(brain_pack("tumour-free", "ms-07")))
    assert list(result.masks.values()) == [Mask.empty(result.grid)] * 3
    assert "No tumour was found" in result.notes[0]
    assert "<svg" in result.save(tmp_path).read_text("utf-8")


def test_an_image_of_something_else_is_refused():
    grid = Grid((60, 60, 60), (2, 2, 2))
    with pytest.raises(InputError, match="No brain was found"):
        brain.segment(flair=ellipsoid(grid, 9, grid.to_ras((30, 30, 30))).image())


def test_progress_rises_and_can_cancel(a_phantom):
    fractions = []

    def cancel_when_measuring(fraction, step):
        fractions.append(fraction)
        if step == "Measuring":
            raise Cancelled

    with pytest.raises(Cancelled):
        brain.segment(**a_phantom.images, progress=cancel_when_measuring)
    assert len(fractions) > 3
    assert all(0 <= before <= after <= 1 for before, after in itertools.pairwise(fractions))


@pytest.mark.parametrize("shrinkage", [4, 6])
def test_a_second_enhancing_focus_of_16_or_11_mm_is_a_lesion_of_its_own(a_study, its_result, shrinkage):
    """The focus is the study's own tumour, shrunk into the healthy side."""
    centre, place = np.multiply(its_result.masks["TC"].centre_ras, (-1, -1, 1)), np.array([95.0, -100, 95])
    matrix = (np.eye(3) * shrinkage).ravel().tolist()
    shrink = sitk.AffineTransform(matrix, (centre - place).tolist(), place.tolist())
    inside = sitk.Resample(its_result.masks["TC"].image(), shrink, sitk.sitkNearestNeighbor)
    images = {
        name: sitk.Mask(image, inside, maskingValue=1) + sitk.Mask(sitk.Resample(image, shrink), inside)
        for name, image in sequences_of(a_study).items()
    }
    result = brain.segment(**images)
    assert len(result.measurements.lesions) == 2
    assert dice(result.masks["TC"].parts()[1], Mask.from_image(inside)) > 0.6


def test_a_second_opinion_mends_the_whole_tumour_and_leaves_the_core_alone(a_study):
    outliner, truth = outliner_of(a_study, Runner("cpu")), Mask.from_image(a_study["labels"])
    view = View.of(outliner, Grid.around(truth.grid.corners_ras(truth.box), 1.0, margin_mm=10, multiple=8))
    once, twice = view.outlines().masks, view.with_second_opinion().outlines().masks
    assert dice(twice["WT"], truth) > dice(once["WT"], truth)
    assert (twice["TC"], twice["ET"]) == (once["TC"], once["ET"])


def test_hints_that_enhance_come_first_and_those_dark_on_flair_are_dropped():
    grid = Grid((40, 40, 40), (2, 2, 2))
    random, likely = np.random.default_rng(0), np.zeros(grid.shape, np.float32)
    images = {name: random.normal(1, 0.1, grid.shape).astype(np.float32) for name in brain.SEQUENCES}
    spots = {
        "plaque": (8, 0.2, ["flair"]),
        "focus": (20, 0.05, ["t1c", "flair"]),
        "vessel": (32, 0.3, ["t1c"]),
    }
    for at, probability, bright_on in spots.values():
        likely[at, 20, 20] = probability
        for name in bright_on:
            images[name][at - 1 : at + 2, 19:22, 19:22] = 1.3
    images["flair"][31:34, 19:22, 19:22] = 0.9
    hints = ranked_hints(likely, images, Mask.from_array(np.ones(grid.shape), grid), Mask.empty(grid))
    assert grid.to_index(hints)[:, 0].tolist() == [spots["focus"][0], spots["plaque"][0]]


@pytest.mark.parametrize("bias_correction", [False, True])
def test_a_tumour_that_does_not_enhance_gets_no_enhancing_satellite(bias_correction):
    study = sequences_of(brain_pack("validation", "BraTS2021_01483"))
    result = brain.segment(**study, bias_correction=bias_correction)
    assert (len(result.measurements.lesions), result.masks["ET"].count) == (1, 0)


def test_a_faint_focus_with_no_enhancing_tumour_beside_it_is_noted_and_not_outlined(monkeypatch):
    def one_focus(outliner, known):
        return [dict.fromkeys(brain.REGIONS, ellipsoid(known.grid, 4, outliner.located.brain.centre_ras))]

    monkeypatch.setattr(cascade, "small_foci", one_focus)
    result = brain.segment(**sequences_of(brain_pack("tumour-free", "ms-07")))
    assert not result.masks["WT"]
    assert any("may be a small lesion" in note and "mm³ at" in note for note in result.notes)


def test_the_scanner_like_studies_keep_their_accuracy():
    scores = []
    for name in brain_names("scanner-like"):
        head = brain_pack("scanner-like", name)
        evaluation = evaluate(brain.segment(**sequences_of(head)), head["labels"])
        scores.append([each.dice for each in evaluation.segments.values()])
    assert (np.mean(scores, axis=0) >= (0.89, 0.92, 0.86)).all()
