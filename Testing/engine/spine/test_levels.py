import numpy as np
import pytest
from hypothesis import given, strategies

from neurospine import InputError, spine
from neurospine.images import Grid, Mask
from neurospine.spine.levels import NAMES, USUAL_GAP_MM, USUAL_VOLUME_ML
from neurospine.spine.outlining.bones import Bone, Column
from neurospine.spine.outlining.chain import depths_along_spine, fit_chain
from neurospine.spine.outlining.numbering import numbered
from neurospine.spine.renaming import new_names, renamed
from Testing.shapes import block, seeds

GRID = Grid((20, 8, 130), (4.0, 4.0, 5.0))
VOTE_ML = 0.01


def votes(first, count, stature, seed, shares=None):
    """True centres, and the depths and levels voted for them, with a tenth of the votes astray."""
    random, levels = np.random.default_rng(seed), np.arange(first, first + count)
    gaps = USUAL_GAP_MM[levels] * stature * random.uniform(0.92, 1.08, count)
    centres = 20 + np.cumsum(gaps) - gaps
    sizes = USUAL_VOLUME_ML[levels] * stature**3 / VOTE_ML * (np.ones(count) if shares is None else shares)
    owners = np.repeat(np.arange(count), sizes.astype(int))
    astray = (random.random(len(owners)) < 0.1) * random.uniform(-0.5, 0.5, len(owners)) * gaps[owners]
    depths = centres[owners] + random.normal(0, 1, len(owners)) + astray
    return centres, depths, levels[owners] + random.normal(0, 0.7, len(owners))


def column(voted_levels, *, sacrum=False, widths=None):
    widths = widths or [10] * len(voted_levels)
    bones = [
        Bone(block(GRID, (125 - 5 * index, 2, 10 - width // 2), (4, 4, width)), level, 1.0)
        for index, (level, width) in enumerate(zip(voted_levels, widths, strict=True))
    ]
    return Column(bones, block(GRID, (0, 0, 0), (3, 8, 20)) if sacrum else Mask.empty(GRID), 40.0 * sacrum)


@given(strategies.integers(1, 22), strategies.integers(2, 24), strategies.floats(0.7, 1.12), seeds)
def test_the_chain_finds_each_vertebra_once_in_any_part_of_any_size_of_spine(first, count, stature, seed):
    centres, depths, levels = votes(first, min(count, 25 - first), stature, seed)
    assert fit_chain(depths, levels, VOTE_ML).centres_mm == pytest.approx(centres, abs=2)


def test_a_vertebra_with_almost_no_votes_keeps_its_place_in_the_chain():
    centres, depths, levels = votes(14, 7, 1, 0, np.array([1, 1, 1, 0.02, 1, 1, 1]))
    assert fit_chain(depths, levels, VOTE_ML).centres_mm == pytest.approx(centres, abs=3)


def test_a_second_pile_within_one_vertebra_adds_none():
    centres, depths, levels = votes(18, 6, 1, 0)
    depths[np.flatnonzero(abs(depths - centres[2]) < 4)[::3]] += 11
    assert fit_chain(depths, levels, VOTE_ML).centres_mm == pytest.approx(centres, abs=2)


def test_votes_that_agree_on_nothing_make_no_chain():
    assert not len(fit_chain(np.linspace(0, 200, 500), np.full(500, 20.0), VOTE_ML).centres_mm)


def test_depth_is_measured_along_a_leaning_spine():
    heights = np.linspace(0, 400, 4000)
    depths, beside = depths_along_spine(np.column_stack([heights, heights * 0.75, 0 * heights]))
    assert depths[1000] - depths[3000] == pytest.approx(250, abs=2)
    assert beside[1000:3000].max() < 1


@pytest.mark.parametrize(
    ("bones", "first", "anchors", "estimated"),
    [
        (column([12.2, 13.4, 14.1]), "T5", (), True),
        (column([21.6, 22.7, 23.6], sacrum=True), "L3", ("Sacrum",), False),
        (column([19.8, 20.8, 21.8], sacrum=True), "L3", ("Sacrum",), True),
        (column([19.1, 20, 20.7, 21.3, 21.9, 22.8, 23.7], sacrum=True), "T11", ("Sacrum",), True),
        (column([22, 23, 24], sacrum=True, widths=[10, 1, 10]), "L3", ("Sacrum",), True),
        (column([1.8, 2.6, 3.7], widths=[18, 10, 10]), "C1", ("C1",), False),
        (column([2.4, 3.4, 4.4]), "C2", (), True),
        (column([8.0, 9.0, 10.0], widths=[18, 10, 10]), "T1", (), True),
        (column(range(1, 25), sacrum=True, widths=[18] + [10] * 23), "C1", ("C1", "Sacrum"), False),
        (column(range(1, 26), sacrum=True, widths=[18] + [10] * 24), "C1", ("C1", "Sacrum"), True),
    ],
)
def test_levels_are_counted_from_a_landmark_or_else_marked_as_estimated(bones, first, anchors, estimated):
    masks, numbering = numbered(bones)
    start = NAMES.index(first)
    assert [name for name in masks if name != "Sacrum"] == list(NAMES[start : start + len(bones.vertebrae)])
    assert (numbering.anchors, numbering.estimated) == (anchors, estimated)


@given(strategies.integers(0, 20), strategies.integers(0, 20), strategies.integers(0, 4))
def test_naming_any_vertebra_shifts_all_and_can_be_undone(old, new, chosen):
    before, after = [*NAMES[old : old + 5], "Sacrum"], [*NAMES[new : new + 5], "Sacrum"]
    assert list(renamed(before, before[chosen], after[chosen]).values()) == after
    assert list(renamed(after, after[chosen], before[chosen]).values()) == before


def test_the_sacrum_can_become_a_vertebra_and_a_vertebra_the_sacrum():
    names = ["L4", "L5", "Sacrum"]
    assert list(renamed(names, "Sacrum", "L5").values()) == ["L3", "L4", "L5"]
    assert list(renamed(names, "L5", "Sacrum").values()) == ["L5", "Sacrum", "Sacrum"]


@pytest.mark.parametrize(
    ("pointer", "level", "cause"),
    [
        ("L3", "L6", "below L6"),
        ("L5", "C2", "above C1"),
        ("T3", "T4", "No vertebra is named T3"),
        ("L3", "L7", "not a level"),
        ("middle", "L1", "is no vertebra"),
        ((0, 0), "L1", "is no vertebra"),
        ((500, 0, 0), "L1", "No vertebra is outlined"),
    ],
)
def test_a_naming_that_cannot_be_is_refused(pointer, level, cause):
    with pytest.raises(InputError, match=cause):
        new_names(numbered(column([22, 23, 24], sacrum=True))[0], pointer, level)


def test_a_vertebra_is_chosen_by_name_by_place_or_by_a_point():
    masks, _ = numbered(column([22, 23, 24], sacrum=True))
    for pointer, level in ("l 4", "l3"), (" Top", "L2"), ("bottom", "L-4"), (masks["L4"].centre_ras, "L3"):
        assert list(new_names(masks, pointer, level).values()) == ["L2", "L3", "L4", "Sacrum"]


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("th12", "T12"),
        ("D 4", "T4"),
        ("vertebrae_L1", "L1"),
        ("C2 vertebra", "C2"),
        ("s1", "Sacrum"),
        ("C8", None),
    ],
)
def test_levels_are_recognised_as_people_write_them(text, level):
    assert spine.recognise_level(text) == level
