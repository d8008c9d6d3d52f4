"""Adding, removing and refining, and what they leave alone."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from neurospine import InputError, brain
from neurospine.brain.correction import Corrector, corrector, stroke
from neurospine.brain.regions import nested
from neurospine.classic.seeded import METHODS
from neurospine.images import Mask
from Testing import data
from Testing.benchmarks import _reader
from Testing.shapes import centred_grid, dice, ellipsoid, triples

GRID = centred_grid(70, (1.0, 1.0, 1.5))
TUMOUR, SECOND = ellipsoid(GRID, (16, 16, 16)), ellipsoid(GRID, (6, 6, 6), (-24, 20, 0))
BULGE = ellipsoid(GRID, (13, 13, 13), (17, 0, 0))
CORE = ellipsoid(GRID, (4, 4, 4), (-6, 0, 0))
ON_THE_GAP, ON_THE_EXCESS = stroke([(11, -7, 0), (11, 7, 0)]), stroke([(23, -7, 0), (23, 7, 0)])

phantom = cache(brain.phantom)


def result_with(whole, core=CORE):
    values = 100 + 60 * (TUMOUR | SECOND).within(GRID.box) + np.random.default_rng(0).normal(0, 8, GRID.shape)
    images = {"flair": GRID.image(values.astype(np.float32))}
    return brain.BrainResult.from_masks({"WT": whole, "TC": core, "ET": core}, images=images)


@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_an_inside_stroke_fills_what_was_missed(method):
    result = result_with(TUMOUR - BULGE)
    corrected = Corrector.of(result).refine(inside=ON_THE_GAP, method=method).applied_to(result)
    assert dice(corrected.masks["WT"] - result.masks["WT"], TUMOUR & BULGE) > 0.75
    assert corrected.masks["TC"] == CORE


@pytest.mark.parametrize("method", ["auto", "knn", "region-growing"])
def test_an_outside_stroke_takes_the_excess_from_every_region_and_leaves_no_crumbs(method):
    result = result_with(TUMOUR | BULGE, CORE | ellipsoid(GRID, (2, 2, 2), (23, 0, 0)))
    corrected = Corrector.of(result).refine(outside=ON_THE_EXCESS, method=method).applied_to(result)
    assert dice(result.masks["WT"] - corrected.masks["WT"], BULGE - TUMOUR) > 0.85
    assert corrected.masks["ET"] == CORE
    assert len(corrected.measurements.lesions) == 1


def test_an_outside_stroke_bounds_what_an_inside_stroke_adds():
    bound = stroke([(9, 7, 0), (13, 7, 0)])
    change = Corrector.of(result_with(TUMOUR - BULGE)).refine(inside=ON_THE_GAP[:20], outside=bound)
    assert change.added["WT"].contains((11, -3, 3))
    assert not change.added["WT"].contains((11, 8, 2))


def test_a_click_removes_one_lesion_or_only_its_core():
    result = result_with(TUMOUR | SECOND)
    assert Corrector.of(result).remove((0, 0, 0)).apply(result.masks) == {
        "WT": SECOND,
        "TC": Mask.empty(GRID),
        "ET": Mask.empty(GRID),
    }
    coreless = Corrector.of(result).remove((-6, 0, 0), region="tc").apply(result.masks)
    assert coreless["WT"] == TUMOUR | SECOND
    assert not coreless["ET"]


def test_the_fine_network_outlines_all_regions_of_a_missed_glioma():
    truth = phantom().masks
    nothing = dict.fromkeys(truth, Mask.empty(truth["WT"].grid))
    change = Corrector(phantom().images, nothing).add((30, 8, 14), device="cpu")
    assert "fine network" in change.description
    assert all(dice(change.added[name], mask) > 0.8 for name, mask in truth.items())


def test_a_lesion_added_beside_another_leaves_that_one_s_outline_as_it_is():
    truth = phantom().masks
    missed = ellipsoid(truth["WT"].grid, (20, 20, 20), (30, -14, 14))
    masks = {name: mask - missed for name, mask in truth.items()}
    added = Corrector(phantom().images, masks).add((30, -8, 14), device="cpu").added["WT"]
    assert dice(added, truth["WT"] & missed) > 0.8


def test_where_the_network_sees_nothing_a_classical_method_outlines_the_lesion(monkeypatch):
    monkeypatch.setattr(corrector, "lesion_at", lambda *_: {})
    change = Corrector.of(result_with(TUMOUR)).add((-24, 20, 0))
    assert dice(change.added["WT"], SECOND) > 0.85
    assert not change.added["TC"]
    assert "network" not in change.description


def test_a_click_on_healthy_tissue_adds_nothing():
    with pytest.raises(InputError, match="No lesion with an edge"):
        Corrector(phantom().images, phantom().masks).add((-30, 8, 30), device="cpu")


def test_a_lesion_outside_the_brain_mask_can_be_added():
    result = result_with(TUMOUR)
    change = Corrector(result.images, result.masks, brain=TUMOUR).add((-24, 20, 0), method="region-growing")
    assert dice(change.added["WT"], SECOND) > 0.85


def test_diameters_placed_by_hand_follow_their_lesion_when_it_is_renumbered():
    result = result_with(TUMOUR | SECOND, SECOND)
    pair = next(pair for pair in result.measurements.diameters if pair.name == "2 ET")
    manual = replace(pair, longest_ends_ras=((-31, 20, 0), (-17, 20, 0)), manual=True)
    result = replace(result, measurements=result.measurements.with_diameters(manual))
    corrected = Corrector.of(result).remove((0, 0, 0)).applied_to(result)
    assert corrected.measurements.diameters == [replace(manual, name="1 ET")]
    assert corrected.provenance.edited


def test_edits_by_hand_and_earlier_seeds_are_spared():
    unedited = result_with(TUMOUR | BULGE).masks
    painted = ellipsoid(GRID, (3, 3, 3), (24, 0, 8))
    masks = nested({**unedited, "ET": unedited["ET"] | painted})
    change = Corrector(result_with(TUMOUR).images, masks).refine(outside=ON_THE_EXCESS)
    assert change.removed["WT"] & painted
    spared = change.sparing(masks, unedited)
    assert not any(mask & painted for mask in spared.removed.values())
    masks, unedited = spared.apply(masks), spared.unedited_after(unedited)
    again = replace(spared.reversed(), seeds=replace(spared.seeds, outside=Mask.empty(GRID)))
    assert not again.sparing(masks, unedited).added["WT"] & change.seeds.outside


@pytest.mark.parametrize(
    ("correct", "cause"),
    [
        (lambda c: c.add((0, 0, 0)), "in WT already"),
        (lambda c: c.add((0, 0, 500)), "outside the scan"),
        (lambda c: c.add((-24, 20, 0), region="NET"), "no region NET"),
        (lambda c: c.remove((30, 0, 0)), "No WT is outlined at R 30"),
        (lambda c: c.remove(()), "no click"),
        (lambda c: c.refine(), "No stroke disagrees"),
        (lambda c: replace(c, images={}).refine(outside=(0, 0, 0)), "needs the scans"),
    ],
)
def test_a_correction_that_cannot_be_made_is_refused_with_its_cause(correct, cause):
    with pytest.raises(InputError, match=cause):
        correct(Corrector.of(result_with(TUMOUR)))


@settings(max_examples=15)
@given(
    triples(-25, 25), triples(-25, 25), strategies.sampled_from(list(brain.REGIONS)), strategies.booleans()
)
def test_any_stroke_is_obeyed_keeps_the_regions_nested_and_can_be_undone(start, end, region, adding):
    result, points = result_with(TUMOUR), stroke([start, end, (0, 30, 0) if adding else (-6, 0, 0)])
    change = Corrector.of(result).refine(**{"inside" if adding else "outside": points}, region=region)
    masks = change.apply(result.masks)
    assert all(masks[region].contains(point) == adding for point in points)
    assert not any((change.removed if adding else change.added).values())
    assert masks == nested(masks)
    assert change.reversed().apply(masks) == result.masks


def test_three_corrections_mend_a_real_glioma_that_has_lost_a_side():
    images = data.brain_pack("validation", data.brain_names("validation")[0])
    truth = Mask.from_image(images["labels"])
    masks = {"WT": truth - ellipsoid(truth.grid, (30, 30, 30), np.add(truth.centre_ras, (0, 25, 0)))}
    before = dice(masks["WT"], truth)
    for _ in range(3):
        name, marks = _reader.next_correction(masks["WT"], truth)
        masks = getattr(Corrector(data.sequences_of(images), masks), name)(**marks).apply(masks)
    assert dice(masks["WT"], truth) > before + 0.1
