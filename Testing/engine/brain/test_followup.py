"""Two dates whose lesions are drawn on one generated brain, so that every change is known."""

import json
import re
from dataclasses import asdict, replace
from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st

from neurospine import InputError, brain
from neurospine.brain import BrainResult
from neurospine.brain.followup import compare
from neurospine.cli import main
from neurospine.images import Grid, Mask, moved, read_image, resample, write_image
from neurospine.images.boxes import box_between
from neurospine.images.motion import carried, moved_grid, rigid
from neurospine.images.resample import crop
from neurospine.results import Provenance, Segment, read_segmentation
from neurospine.results.seg_nrrd import write_segmentation
from Testing import data, dicom
from Testing.shapes import dice, ellipsoid, triples

MOTION = rigid((7, -5, 9), (12, -8, 15))
LEFT, RIGHT, FRONT = (-30, -20, 0), (30, -20, 10), (0, 40, 0)


@cache
def scan(seed=0):
    return brain.phantom(tumour=False, seed=seed).images["t1c"]


def grid():
    return Grid.of(scan())


def balls(*places):
    masks = []
    for centre, radius in places:
        box = grid().box_around(centre, radius + 1)
        masks.append(ellipsoid(grid().cropped(box), radius, centre).onto(grid()))
    return Mask.union(masks, grid())


def date(*enhancing, oedema=(), motion=None, image=None, regions=("WT", "TC", "ET")):
    """Each enhancing ball, given as its centre and radius, has 3 mm of oedema around it."""
    core = balls(*enhancing)
    masks = {
        "WT": balls(*((centre, radius + 3) for centre, radius in enhancing), *oedema),
        "TC": core,
        "ET": core,
    }
    return placed({name: masks[name] for name in regions}, motion, image)


def placed(masks, motion=None, image=None):
    motion = np.eye(4) if motion is None else motion
    masks = {name: replace(mask, grid=moved_grid(mask.grid, motion)) for name, mask in masks.items()}
    return BrainResult.from_masks(masks, images={"t1c": moved(image or scan(), motion)})


def statuses(comparison):
    return [lesion.status for lesion in comparison.measurements.lesions]


def crossed(comparison):
    return {(c.region, c.measure, c.limit_percent) for c in comparison.measurements.thresholds_crossed}


def saved(result, folder, **options):
    """A result's folder, with its scan beside it."""
    paths = data.write_images(result.images, folder.with_name(f"{folder.name}-scans"), ".nii")
    provenance = Provenance(inputs={name: str(path) for name, path in paths.items()}, **options)
    replace(result, images={}, provenance=provenance).save(folder)
    return folder


@pytest.fixture(scope="module")
def grown():
    return compare(date((LEFT, 10), (FRONT, 6)), date((LEFT, 14), (RIGHT, 7), motion=MOTION))


def test_lesions_are_matched_new_or_gone_across_a_moved_head(grown):
    assert statuses(grown) == ["matched", "new", "gone"]
    for lesion, place in zip(grown.measurements.lesions, (LEFT, RIGHT, FRONT), strict=True):
        assert lesion.centre_ras == pytest.approx(carried(place, MOTION), abs=0.5)
    assert grown.headline().endswith("1 lesion is new. 1 lesion is gone.")


def test_the_changes_are_those_of_the_balls(grown):
    changes = grown.measurements
    assert changes.lesions[0].volumes_ml["ET"].percent == pytest.approx(100 * (1.4**3 - 1), rel=0.03)
    sums = changes.regions["ET"].product_sum_mm2
    assert (sums.baseline, sums.followup) == pytest.approx((20**2 + 12**2, 28**2 + 14**2), rel=0.08)
    assert crossed(grown) == {
        ("ET", "volume_ml", 40),
        ("ET", "product_sum_mm2", 25),
        ("ET", "new_lesion", None),
    }


def test_the_map_has_the_shell_that_grew_and_the_lesion_that_went(grown):
    growth, shrinkage = grown.masks["ET growth"], grown.masks["ET shrinkage"]
    assert growth.volume_mm3 == pytest.approx(4 / 3 * np.pi * (14**3 - 10**3 + 7**3), rel=0.05)
    assert shrinkage.volume_mm3 == pytest.approx(4 / 3 * np.pi * 6**3, rel=0.08)
    assert shrinkage.centre_ras == pytest.approx(carried(FRONT, MOTION), abs=0.5)


def test_the_report_pictures_each_lesion_and_gives_no_verdict(grown):
    titles = [figure.title for figure in grown.figures()]
    assert titles[:3] == ["Lesion 1 → 1 (matched)", "Lesion 2 (new)", "Lesion 2 (gone)"]
    assert not [
        word for word in ("progress", "partial response", "stable") if word in grown.report().html().lower()
    ]


lesion_lists = st.lists(st.tuples(triples(-35, 35), st.floats(2, 12)), max_size=3)


@settings(max_examples=8)
@given(lesion_lists, lesion_lists)
def test_swapping_the_dates_mirrors_the_answer(first, second):
    dates = date(*first), date(*second, motion=MOTION)
    forward, backward = compare(*dates).measurements, compare(*dates[::-1]).measurements
    mirror = {"new": "gone", "gone": "new", "merged": "split", "split": "merged", "matched": "matched"}
    mirror["seen on both"] = "seen on both"
    assert {(mirror[x.status], x.followup_lesions, x.baseline_lesions) for x in forward.lesions} == {
        (x.status, x.baseline_lesions, x.followup_lesions) for x in backward.lesions
    }
    for name, region in asdict(forward)["regions"].items():
        for measure, change in region.items():
            mirrored = getattr(backward.regions[name], measure)
            assert (change and -change["difference"]) == (mirrored and pytest.approx(mirrored.difference))
    assert np.array(forward.baseline_to_followup_ras) @ backward.baseline_to_followup_ras == pytest.approx(
        np.eye(4)
    )


@settings(max_examples=6)
@given(triples(-12, 12), triples(-40, 40))
def test_a_moved_copy_shows_no_change(degrees, shift_mm):
    lesions = (LEFT, 10), (RIGHT, 3)
    comparison = compare(date(*lesions), date(*lesions, motion=rigid(degrees, shift_mm)))
    assert statuses(comparison) == ["matched", "matched"]
    assert comparison.measurements.regions["ET"].volume_ml.percent == pytest.approx(0, abs=1e-6)
    assert comparison.measurements.regions["ET"].product_sum_mm2.percent == pytest.approx(0, abs=1e-3)
    assert not crossed(comparison)
    assert not any(comparison.masks.values())


@pytest.mark.parametrize("study", ["BraTS19_TCIA01_131_1", "TCGA-02-0037"])  # Both have a borderline patch.
def test_a_real_study_and_its_resliced_copy_show_no_new_lesion_and_cross_no_threshold(study):
    images = data.sequences_of(data.brain_pack("validation", study))
    motion = rigid((6, -4, 7), (7, -5, 5), Grid.of(images["t1c"]).corners_ras().mean(0))
    turned = {name: moved(image, motion) for name, image in images.items()}
    upright = Grid.around(Grid.of(turned["t1c"]).corners_ras(), spacing_mm=1)
    copy = {name: upright.image(resample(image, upright)) for name, image in turned.items()}
    comparison = compare(brain.segment(**images), brain.segment(**copy))
    assert not {"new", "gone"}.intersection(statuses(comparison))
    assert abs(comparison.measurements.regions["WT"].volume_ml.percent) < 8
    assert not crossed(comparison)


@pytest.mark.parametrize(
    ("radius_mm", "expected"),
    [(16, set()), (17.5, {40, 25}), (12, set()), (10, {-65, -50}), (0, {-65, -50})],
)
def test_the_thresholds_are_crossed_where_published(radius_mm, expected):
    later = date((LEFT, radius_mm)) if radius_mm else date()
    assert {limit for *_, limit in crossed(compare(date((LEFT, 15)), later))} == expected


def test_a_lesion_that_slips_below_ten_millimetres_stays_in_the_sum():
    comparison = compare(date((LEFT, 5.3)), date((LEFT, 4.2)))
    (pairs,) = (each for each in comparison.measurements.diameters if each.region == "ET")
    assert (pairs.baseline[0].measurable, pairs.followup[0].measurable) == (True, False)
    assert -50 < comparison.measurements.regions["ET"].product_sum_mm2.percent < 0


def test_a_speck_that_doubles_crosses_nothing():
    comparison = compare(date((LEFT, 2), regions=["TC", "ET"]), date((LEFT, 3), regions=["TC", "ET"]))
    assert comparison.measurements.regions["ET"].volume_ml.percent > 100
    assert not crossed(comparison)


def test_diameters_that_jump_on_an_unchanged_outline_count_only_if_placed_by_hand():
    same = date((LEFT, 12))
    (lines,) = same.measurements.diameters
    start, end = np.array(lines.perpendicular_ends_ras)
    jumped = replace(lines, perpendicular_ends_ras=(tuple(start), tuple(start + 1.4 * (end - start))))
    for manual in False, True:
        measurements = same.measurements.with_diameters(replace(jumped, manual=manual))
        comparison = compare(same, replace(same, measurements=measurements))
        assert bool(crossed(comparison)) == manual
        assert any("not counted as a threshold" in note for note in comparison.notes) != manual


@pytest.mark.parametrize(("order", "limit"), [(1, 25), (-1, -50)])
def test_a_change_of_shape_at_one_volume_crosses_the_products_threshold(order, limit):
    dates = [
        placed(dict.fromkeys(["TC", "ET"], ellipsoid(grid(), axes, LEFT)))
        for axes in ((10, 10, 25), (16, 16, 10))
    ]
    assert crossed(compare(*dates[::order])) == {("ET", "product_sum_mm2", limit)}


def test_a_tumour_without_enhancement_is_followed_on_its_extent():
    comparison = compare(date(oedema=[(LEFT, 20)]), date(oedema=[(LEFT, 16.5)]))
    assert crossed(comparison) == {("WT", "product_sum_mm2", -25)}


def test_new_enhancement_inside_old_oedema_is_a_new_lesion():
    oedema = [((0, -20, 0), 42)]
    comparison = compare(date((LEFT, 8), oedema=oedema), date((LEFT, 8), (RIGHT, 6), oedema=oedema))
    assert statuses(comparison) == ["matched"]
    assert ("ET", "new_lesion", None) in crossed(comparison)
    assert "new enhancement" in comparison.headline()


def test_a_rim_that_grows_past_its_old_place_is_not_new():
    cores = balls((LEFT, 10)), balls((LEFT, 22))
    dates = [
        placed({"TC": core, "ET": core - balls((LEFT, inner))})
        for core, inner in zip(cores, (6, 17), strict=True)
    ]
    assert [each.status for each in compare(*dates).measurements.diameters] == ["matched"]


def test_lesions_that_grow_together_are_merged():
    (lesion,) = compare(date(((-14, 0, 0), 6), ((14, 0, 0), 7)), date(((0, 0, 0), 22))).measurements.lesions
    assert (lesion.status, lesion.baseline_lesions, lesion.followup_lesions) == ("merged", (1, 2), (1,))


@pytest.mark.parametrize(("apart_mm", "expected"), [(6, ["matched"]), (12, ["gone", "new"])])
def test_a_small_lesion_may_shift_a_little(apart_mm, expected):
    dates = (date(((x + 25, -20, 20), 2.2), regions=["TC", "ET"]) for x in (0, apart_mm))
    assert sorted(statuses(compare(*dates))) == expected


def showing(lesion, brightness):
    voxels = sitk.GetArrayFromImage(scan()).astype(np.float32)
    voxels[lesion.box][lesion.voxels] *= brightness
    return grid().image(voxels)


@pytest.mark.parametrize(("order", "status"), [(1, "new"), (-1, "gone")])
@pytest.mark.parametrize("there_all_along", [False, True])
def test_a_lesion_is_new_or_gone_only_if_the_other_scan_does_not_show_it(order, status, there_all_along):
    lesion = balls((RIGHT, 7))
    missed = date((LEFT, 7), image=3 * showing(lesion, 1.5 if there_all_along else 1.1))
    outlined = date((LEFT, 7), (RIGHT, 7), image=showing(lesion, 1.6), motion=MOTION)
    comparison = compare(*(missed, outlined)[::order])
    assert sorted(statuses(comparison)) == sorted(["matched", "seen on both" if there_all_along else status])
    assert ("seen on both dates but outlined on one" in comparison.headline()) == there_all_along
    if there_all_along:
        assert comparison.measurements.regions["ET"].volume_ml.percent == pytest.approx(0, abs=1e-6)
        assert not crossed(comparison)
        assert not any(comparison.masks.values())


@pytest.mark.parametrize(("order", "limit"), [(1, 25), (-1, -50)])
@pytest.mark.parametrize("scan_changed", [False, True])
def test_a_small_lesions_outline_crosses_a_threshold_only_if_its_scan_has_changed(order, limit, scan_changed):
    dates = []
    for radius_mm, motion in (6, None), (9, MOTION):
        image = showing(balls((RIGHT, radius_mm if scan_changed else 9)), 1.5)
        large = balls(((-25, -20, 0), 30))
        masks = {"WT": large | balls((RIGHT, radius_mm)), "ET": balls((LEFT, 8))}
        dates.append(placed(masks, motion, image))
    dates = [replace(each, images={"flair": each.images["t1c"]}) for each in dates]
    assert crossed(compare(*dates[::order])) == (
        {("WT", "product_sum_mm2", limit)} if scan_changed else set()
    )


def test_a_speck_that_joins_an_enhancing_lesion_does_not_put_its_oedema_in_the_sum():
    apart = date((LEFT, 10), oedema=[((-30, 0, 0), 3)])
    comparison = compare(apart, date((LEFT, 10), oedema=[((-30, -3, 0), 6)]))
    assert statuses(comparison) == ["merged"]
    assert comparison.measurements.regions["WT"].product_sum_mm2 is None


def test_a_faint_new_lesion_between_the_dark_ventricles_is_new():
    place = (0, 0, 4), 2.5
    later = date(place, image=showing(balls(place), 1.25), regions=["TC", "ET"])
    assert statuses(compare(date(regions=["TC", "ET"]), later)) == ["new"]


def test_a_lesion_above_the_earlier_scan_is_not_called_new():
    lower = crop(scan(), box_between((0, 0, 0), (95, *grid().shape[1:])))
    earlier = placed(
        {name: m.onto(Grid.of(lower)) for name, m in date((LEFT, 10)).masks.items()}, image=lower
    )
    comparison = compare(earlier, date((LEFT, 10), ((0, 0, 45), 8)))
    assert statuses(comparison) == ["matched", "not covered"]
    assert not crossed(comparison)
    assert any("was not scanned" in note for note in comparison.notes)


def test_what_only_one_date_can_show_is_not_compared():
    comparison = compare(date((LEFT, 10), regions=["TC", "ET"]), date((LEFT, 10), oedema=[(RIGHT, 12)]))
    assert statuses(comparison) == ["matched"]
    assert comparison.measurements.regions["WT"].volume_ml is None
    assert any("(WT) is assessable on only one date" in note for note in comparison.notes)
    with pytest.raises(InputError, match="No region is assessable on both"):
        compare(date(regions=["WT"]), date(regions=["TC", "ET"]))


def test_a_real_head_on_two_dates_is_aligned():
    packs = [data.brain_pack("heads", f"ms-long-01-{visit}") for visit in (1, 2)]
    dates = [placed({"WT": Mask.empty(Grid.of(pack["flair"]))}, image=pack["flair"]) for pack in packs]
    motion = np.array(compare(*dates).measurements.baseline_to_followup_ras)
    earlier, later = (Mask.from_image(pack["flair-mask"]) for pack in packs)
    assert dice(replace(earlier, grid=moved_grid(earlier.grid, motion)).onto(later.grid), later) > 0.95


@pytest.mark.parametrize("group", ["validation", "scanner-like"])
def test_two_patients_heads_are_not_matched_and_the_headline_says_so(group):
    images = [data.brain_pack(group, name)["t1c"] for name in data.brain_names(group)[:2]]
    dates = [placed({"WT": Mask.from_image(image > 0)}, image=image) for image in images]
    comparison = compare(*dates)
    assert comparison.headline().startswith("Not aligned")
    assert (statuses(comparison), comparison.figures()) == ([], [])
    assert any("one patient's" in note for note in comparison.notes)


@pytest.fixture
def folders(tmp_path):
    return saved(date((LEFT, 10)), tmp_path / "march"), saved(
        date((LEFT, 10), motion=MOTION), tmp_path / "june"
    )


def save_over(folder, result, names=None):
    segments = [
        Segment(replace(s.kind, name=name), s.mask)
        for s, name in zip(result.segments, names or result.masks, strict=True)
    ]
    write_segmentation(segments, result.grid, folder / "segmentation.seg.nrrd")


@pytest.mark.parametrize("file", ["segmentation", "labels"])
def test_a_correction_saved_over_either_file_is_honoured(folders, file):
    corrected = date((LEFT, 10), (RIGHT, 8), motion=MOTION)
    if file == "labels":
        write_image(corrected.labels(), folders[1] / "labels.nii.gz")
    else:
        save_over(folders[1], corrected, ["wt ", "Tumour core", "ET"])
    comparison = compare(*folders)
    assert statuses(comparison) == ["matched", "new"]
    assert comparison.followup.masks == corrected.masks
    assert "Only the follow-up was corrected by hand." in comparison.notes


def test_corrections_that_cannot_be_read_one_way_are_refused(folders):
    corrected = date((LEFT, 12))
    save_over(folders[0], corrected, ["WT", "TC", "Segment_4"])
    with pytest.raises(InputError, match=r'The baseline: .* named "Segment_4"'):
        compare(*folders)
    write_image(sitk.Cast(corrected.labels() * 2, sitk.sitkUInt8), folders[0] / "labels.nii.gz")
    with pytest.raises(InputError, match="both edited"):
        compare(*folders)
    (folders[0] / "segmentation.seg.nrrd").unlink()
    with pytest.raises(InputError, match="labels other than"):
        compare(*folders)


def test_diameters_placed_by_hand_are_kept(folders, tmp_path):
    result = date((LEFT, 10))
    by_hand = replace(
        result.measurements.diameters[0], longest_ends_ras=((-45, -20, 0), (-15, -20, 0)), manual=True
    )
    result = replace(result, measurements=result.measurements.with_diameters(by_hand))
    (pairs,) = compare(folders[0], saved(result, tmp_path / "read", edited=True)).measurements.diameters
    assert (pairs.followup[0].longest_mm, pairs.followup[0].manual) == (30, True)


def test_without_its_scans_a_result_gives_totals_until_they_are_named(folders, tmp_path):
    (tmp_path / "march-scans").rename(tmp_path / "archive")
    comparison = compare(*folders)
    assert comparison.measurements.regions["ET"].volume_ml.percent == pytest.approx(0, abs=1e-3)
    assert statuses(comparison) == []
    assert any("--baseline-scans" in note for note in comparison.notes)
    assert comparison.save(tmp_path / "totals").exists()
    assert statuses(compare(*folders, baseline_scans=tmp_path / "archive")) == ["matched"]
    with pytest.raises(InputError, match="not the study that was segmented"):
        compare(*folders, baseline_scans=tmp_path / "june-scans")


def from_dicom(folder, **attributes):
    dicom.write_series(scan(), folder, **attributes)
    result = date((LEFT, 10), image=read_image(folder))
    return replace(result, provenance=Provenance(inputs={"t1c": str(folder)}))


def test_dicom_gives_the_interval_and_guards_the_patient_but_leaks_nothing(tmp_path):
    march = from_dicom(tmp_path / "a", StudyDate="20240301")
    june = from_dicom(tmp_path / "b", StudyDate="20240601", PatientID="another hospital's")
    other = from_dicom(tmp_path / "c", PatientName="Vane^Ida", PatientID="77")
    compare(march, june).save(tmp_path / "out")
    written = "".join((tmp_path / "out" / name).read_text() for name in ("report.html", "measurements.json"))
    assert "In 92 days" in written
    assert not [secret for secret in (*dicom.IDENTIFIERS, "20240301", "2024-03") if secret in written]
    assert any("scanned after the follow-up" in note for note in compare(june, march).notes)
    with pytest.raises(InputError, match="different patients"):
        compare(march, other)
    assert statuses(compare(march, other, same_patient=True)) == ["matched"]


def test_the_command_segments_a_study_and_keeps_its_result_for_correction(folders, tmp_path, capsys):
    data.write_images(brain.phantom().images, tmp_path / "Größe 患者", ".nii")
    out = tmp_path / "out"
    assert main(["compare", str(folders[0]), str(tmp_path / "Größe 患者"), "-o", str(out)]) == 0
    assert "New measurable lesion" in capsys.readouterr().out
    record, own = (json.loads((f / "measurements.json").read_bytes()) for f in (out, out / "follow-up"))
    assert record["regions"]["WT"]["volume_ml"]["followup"] == own["regions"]["WT"]["volume_ml"]
    assert not (out / "baseline").exists()
    assert "ET growth" in [segment.name for segment in read_segmentation(out / "segmentation.seg.nrrd")[1]]
    assert str(tmp_path) not in (out / "report.html").read_text()


@pytest.mark.parametrize(
    ("followup", "output", "message"),
    [
        ("nowhere", "out", "The follow-up: .* does not exist"),
        ("june/labels.nii.gz", "out", "is a file"),
        ("june", "june", "which is being compared"),
        ("june", ".", "which is being compared"),
    ],
)
def test_the_command_refuses_bad_input_and_never_replaces_a_date(folders, capsys, followup, output, message):
    root = folders[0].parent
    assert (
        main(["compare", str(folders[0]), str(root / followup), "-o", str(root / output), "--overwrite"]) == 2
    )
    assert re.search(message, capsys.readouterr().err)
    assert json.loads((folders[1] / "measurements.json").read_bytes())["task"] == "brain"
