import json
import zipfile
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk
import torch
from safetensors.torch import save_file
from scipy import ndimage

from neurospine import Cancelled, InputError, spine
from neurospine.images import Grid, Scan
from neurospine.images.motion import moved, rigid
from neurospine.images.resample import crop
from neurospine.networks import Runner, shipped_model, unet
from neurospine.spine.inputs import Calibration
from neurospine.spine.pipeline import vertebrae
from Testing import spines
from Testing.data import brain_pack, data_path
from Testing.dicom import write_series
from Testing.shapes import centred_grid, dice, ellipsoid

SMALL = "train/verse006"


@cache
def result_of(case):
    return spine.segment(spines.ct(case))


def changed(case, change):
    return Grid.of(spines.ct(case)).image(change(sitk.GetArrayFromImage(spines.ct(case))))


def mean_dice(masks, truth):
    return np.mean([dice(masks[name].onto(mask.grid), mask) for name, mask in truth.items()])


@pytest.mark.parametrize(("case", "target"), [("validation/verse008", 0.94), ("validation/example-ct", 0.92)])
def test_validation_scans_reach_their_dice_at_the_right_levels_and_the_field_earns_its_place(case, target):
    result, truth = result_of(case), spines.whole_vertebrae(case)
    alone, _ = vertebrae(Scan(spines.ct(case), "CT"), Calibration(), shipped_model("spine"), Runner(), None)
    assert mean_dice(result.masks, truth) >= max(target, mean_dice(alone, truth))
    assert (result.measurements.level_anchors, result.measurements.levels_estimated) == (("Sacrum",), False)
    assert np.count_nonzero(sitk.GetArrayFromImage(result.labels())) == sum(
        m.count for m in result.masks.values()
    )


def test_a_sliver_at_the_scans_end_is_named_but_not_measured():
    top = result_of("validation/example-ct").measurements.vertebrae[0]
    assert (top.level, top.cut, top.posterior_height_mm, top.trabecular_hu) == ("T11", True, None, None)


def test_the_atlas_and_the_axis_are_apart_and_the_dens_is_the_axiss():
    result = result_of("unlabelled/s0521")
    atlas, axis = result.masks["C1"], result.masks["C2"]
    assert result.measurements.level_anchors == ("C1",)
    assert min(atlas.volume_ml, axis.volume_ml) > 8
    assert result.grid.corners_ras(axis.box)[:, 2].max() > atlas.centre_ras[2]


def test_the_phantoms_heights_are_within_a_millimetre_and_its_marrow_is_read():
    phantom = spine.phantom()
    result = spine.segment(phantom.image)
    assert list(result.masks) == list(phantom.masks)
    assert not result.notes
    for found in result.measurements.vertebrae:
        assert found.body.heights_mm == pytest.approx(phantom.heights_mm[found.level], abs=1)
        assert found.trabecular_hu == pytest.approx(150, abs=3)
        assert found.genant_grade == (2 if found.level == "L2" else 0)


def test_a_scan_with_no_landmark_has_one_label_for_each_bone_and_says_that_levels_are_estimated():
    image, truth = spines.ct("train/verse007"), spines.whole_vertebrae("train/verse007")
    result = spine.segment(crop(image, (slice(60, 150), *Grid.of(image).box[1:])))
    assert result.measurements.levels_estimated
    assert "estimated" in result.headline()
    named = result.renumbered(truth["T12"].centre_ras, "T12")
    assert min(dice(named.masks[name], truth[name].onto(named.grid)) for name in ("T11", "T12", "L1")) > 0.85
    assert not any("estimated" in note for note in named.notes)


def test_six_lumbar_vertebrae_get_a_label_each_and_are_flagged_and_correctable():
    case = "validation/verse008"
    grid, truth, hu = (
        Grid.of(spines.ct(case)),
        spines.whole_vertebrae(case),
        sitk.GetArrayFromImage(spines.ct(case)),
    )
    lower, upper = (round(grid.to_index(truth[name].centre_ras)[0]) for name in ("L4", "L3"))
    spliced = np.concatenate([hu[:upper], hu[lower:]])
    result = spine.segment(replace(grid, size=spliced.shape[::-1]).image(spliced))
    assert len(result.masks) == len(result_of(case).masks) + 1
    assert any("six lumbar" in note for note in result.notes)
    assert list(result.renumbered("bottom", "L6").masks)[-8:] == [
        "T12",
        "L1",
        "L2",
        "L3",
        "L4",
        "L5",
        "L6",
        "Sacrum",
    ]


def test_a_neck_bent_far_forwards_gains_no_vertebra():
    motion, truth = rigid((-20, 8, 0), (0, 0, 0)), spines.whole_vertebrae("train/s0002")
    result = spine.segment(moved(spines.ct("train/s0002"), motion))
    assert min(dice(replace(result.masks[name], grid=mask.grid), mask) for name, mask in truth.items()) > 0.7


def test_thick_dicom_slices_with_contrast_are_measured_but_not_graded(tmp_path):
    with zipfile.ZipFile(data_path("spine/dicom/CRLM-CT-1006.zip")) as series:
        series.extractall(tmp_path)
    measured = [each for each in spine.segment(tmp_path).measurements.vertebrae if not each.cut]
    assert len(measured) >= 3
    assert all(20 < each.middle_height_mm < 35 and 100 < each.trabecular_hu < 250 for each in measured)
    assert {(each.height_loss_percent, each.genant_grade) for each in measured} == {(None, None)}


@pytest.mark.parametrize("orientation", ["LPS", "PIR"])
def test_the_order_of_the_axes_does_not_change_the_anatomy(orientation):
    image = sitk.DICOMOrient(spines.ct(SMALL), orientation)
    result = spine.segment(image)
    assert result.grid == Grid.of(image)
    assert mean_dice(result.masks, result_of(SMALL).masks) > 0.96


@pytest.mark.parametrize(
    "rescale",
    [
        lambda hu: hu + 1024,
        lambda hu: (hu + 1024) / np.float32(3024),
        lambda hu: (((hu + 200) / 1200).clip(0, 1) * 255).astype(np.uint8),
    ],
)
def test_a_scan_that_is_not_in_hu_is_outlined_and_said_to_be_so(rescale):
    result = spine.segment(changed(SMALL, rescale), level=(result_of(SMALL).masks["L4"].centre_ras, "L4"))
    assert mean_dice(result.masks, spines.whole_vertebrae(SMALL)) > 0.88
    assert any("not HU" in note for note in result.notes)
    assert all(each.trabecular_hu is None for each in result.measurements.vertebrae)


@pytest.mark.parametrize("case", [*spines.TRAINING, *spines.VALIDATION, *spines.UNLABELLED])
def test_every_real_scan_is_recognised_as_hu_and_no_longer_when_offset(case):
    voxels = sitk.GetArrayFromImage(spines.ct(case))
    assert Calibration.of(voxels).is_hu
    assert Calibration.of(voxels + 1024) == Calibration(1, -1024, is_hu=False)


def test_screws_are_noted_and_nan_voxels_counted():
    k, j, i = np.round(result_of(SMALL).grid.to_index(result_of(SMALL).masks["L4"].centre_ras)).astype(int)

    def with_screws(hu):
        hu = hu.astype(np.float32)
        hu[k - 2 : k + 3, j - 25 : j + 25, [i - 4, i + 4]] = 3071
        hu[0, 0, :7] = np.nan
        return hu

    result = spine.segment(changed(SMALL, with_screws))
    assert mean_dice(result.masks, spines.whole_vertebrae(SMALL)) > 0.88
    assert any(note.startswith("Metal") and "L4" in note for note in result.notes)
    assert any("7 voxels were NaN" in note for note in result.notes)


@pytest.mark.parametrize("box", [np.s_[0:79, 0:174, 0:50], np.s_[0:79, 110:185, 0:174]])
def test_a_scan_with_no_spine_says_so_and_still_has_a_report(box, tmp_path):
    result = spine.segment(crop(spines.ct("unlabelled/Pancreas-CT-CB_001"), box), level=("top", "T4"))
    assert (result.headline(), result.segments) == ("No spine was found.", ())
    assert "No spine was found" in result.save(tmp_path).read_text("utf-8")
    assert spine.open_result(tmp_path).headline() == "No spine was found."


@pytest.mark.parametrize("method", ["hmrf-em", "ehmrf", "hmrf-msa-em"])
def test_without_the_prior_the_field_finds_bone_in_a_scan_and_in_one_slice(method, tmp_path):
    image = spines.ct("train/verse007")
    labels = sitk.GetArrayFromImage(spines.labels("train/verse007"))
    truth, near = spines.spine_and_surroundings(labels, Grid.of(image).voxel_mm)
    for part, given, floor in (np.s_[:], image, 0.72), (np.s_[120:121], image[:, :, 120], 0.5):
        result = spine.segment(given, prior=False, method=method)
        found = sitk.GetArrayFromImage(result.labels())
        assert set(np.unique(found)) == {0, 1}
        assert 2 * found[truth[part]].sum() / (found[near[part]].sum() + truth[part].sum()) > floor
    assert result.save(tmp_path).read_text("utf-8").count("<svg") == 1


@pytest.mark.parametrize("radius_mm", [6, 10, 12, 15])
@pytest.mark.parametrize(
    ("soft", "bone", "noise"), [(40, 640, 15), (40, 300, 20), (0, 500, 0), (0.2, 0.8, 0.02)]
)
def test_without_the_prior_a_tight_crop_with_no_fat_or_air_gives_its_bone(radius_mm, soft, bone, noise):
    grid = centred_grid(30)
    ball = ellipsoid(grid, [radius_mm] * 3)
    values = np.where(ball.within(grid.box), bone, soft) + np.random.default_rng(0).normal(
        0, noise, grid.shape
    )
    result = spine.segment(grid.image(values), prior=False)
    assert dice(result.masks["Bone"], ball) > 0.98
    assert result.measurements.values_are_hu == (soft == 40)


def test_without_the_prior_soft_tissue_is_no_bone():
    hu = np.random.default_rng(0).normal(40, 15, (20, 40, 40))
    hu[:, :15] -= 140
    assert spine.segment(Grid((40, 40, 20)).image(hu), prior=False).headline() == "No bone was found."


@pytest.mark.parametrize("prior", [True, False])
def test_an_edge_network_that_sees_edges_everywhere_takes_the_smoothing_away(prior, tmp_path):
    model = replace(shipped_model("spine"), name="ct-edges", outputs=("edge",), filters=(4,) * 5)
    state = {key: torch.zeros_like(value) for key, value in unet.build(model).state_dict().items()}
    state["output_block.conv.conv.bias"] += 20
    save_file(state, tmp_path / "weights.safetensors")
    fields = {key: getattr(model, key) for key in ("name", "inputs", "outputs", "filters")}
    (tmp_path / "model.json").write_text(json.dumps({"format": 1, **fields}))
    smooth, rough = (spine.segment(spines.ct(SMALL), prior=prior, models=given) for given in ([], [tmp_path]))
    faces = [
        np.count_nonzero(np.diff(sitk.GetArrayFromImage(r.labels()) > 0, axis=0)) for r in (smooth, rough)
    ]
    assert faces[1] > faces[0]
    assert "ct-edges" in rough.provenance.models


@pytest.mark.parametrize(
    ("size", "spacing", "options", "cause"),
    [
        ((40, 40, 1), 1, {}, "single 2D slice"),
        ((40, 40, 40), 0.001, {}, "header is in millimetres"),
        ((40, 40, 40), 100, {}, "at most 10 mm"),
        ((40, 40, 40), 1, {"method": "otsu"}, "no method"),
        ((40, 40, 40), 1, {"box_ras": [(0, 0, 0), (9, 9, 9)]}, "only without the prior"),
        ((40, 40, 40), 1, {"prior": False, "level": ("top", "L1")}, "no vertebrae to name"),
        ((40, 40, 40), 1, {"prior": False, "box_ras": [(90, 90, 90), (99, 99, 99)]}, "outside the scan"),
        ((40, 40, 40), 1, {"prior": False, "box_ras": [(0, 0, 0)]}, "not two points"),
        ((40, 40, 40), 1, {"prior": False, "classes": 0}, "from 2 to"),
        ((40, 40, 40), 1, {"level": ("top", "X9")}, "not a level"),
    ],
)
def test_bad_input_is_refused_before_any_network_is_loaded(size, spacing, options, cause, monkeypatch):
    monkeypatch.delattr(spine.pipeline, "Runner")
    grid = Grid(size, (float(spacing),) * 3)
    with pytest.raises(InputError, match=cause):
        spine.segment(grid.image(np.random.default_rng(0).normal(0, 200, grid.shape)), **options)


def test_progress_only_rises_and_can_cancel():
    fractions = []

    def progress(fraction, step):
        fractions.append(fraction)
        if step == "Settling the edges":
            raise Cancelled

    with pytest.raises(Cancelled):
        spine.segment(spines.ct(SMALL), progress=progress)
    assert fractions == sorted(fractions)


def test_no_whole_vertebra_has_a_speck_beside_it():
    masks = result_of("validation/verse008").masks
    assert [len(masks[f"L{number}"].parts()) for number in range(1, 6)] == [1] * 5


def test_the_shipped_model_can_be_named():
    assert spine.segment(spines.ct(SMALL), models=["shipped"]).masks == result_of(SMALL).masks


def test_an_mri_is_refused(tmp_path):
    write_series(ellipsoid(centred_grid(30), 9).image(), tmp_path, modality="MR")
    with pytest.raises(InputError, match="is MR, not CT"):
        spine.segment(tmp_path)


@pytest.mark.parametrize(("fat", "muscle", "marrow"), [(900, 280, 520), (750, 150, 330), (90, 220, 160)])
def test_an_mri_that_does_not_say_so_is_refused(fat, muscle, marrow):
    """T1, T2 and STIR, made from a CT's anatomy: the cortex is black, and the coil lies on one side."""
    bone = sitk.GetArrayFromImage(spines.labels(SMALL)) > 0

    def as_mri(hu):
        signal = np.interp(ndimage.gaussian_filter(hu, 1), [-60, 10, 120, 300], [fat, muscle, muscle, 30])
        signal = np.where(ndimage.binary_erosion(bone), marrow, np.where(bone, 40, signal))
        shaded = ndimage.gaussian_filter(signal, 0.6) * np.linspace(1, 0.6, hu.shape[1])[:, None]
        return np.abs(spines.with_noise(shaded, 12))

    with pytest.raises(InputError, match="may be an MRI"):
        spine.segment(changed(SMALL, as_mri))


def test_a_real_mri_is_refused_rather_than_said_to_have_no_spine():
    with pytest.raises(InputError, match="may be an MRI"):
        spine.segment(brain_pack("heads", "ms-long-01-1")["t2"])


def test_a_window_that_was_shifted_to_start_at_zero_is_not_taken_for_hu():
    voxels = sitk.GetArrayFromImage(spines.ct("train/verse005"))
    assert not Calibration.of(voxels.clip(-200, 1000) + 200).is_hu
