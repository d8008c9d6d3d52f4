import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given

from neurospine.brain import measure
from neurospine.brain.outlining.specks import without_specks
from neurospine.brain.regions import nested
from neurospine.images import Grid, Mask
from Testing.shapes import blobs, block, centred_grid, ellipsoid, grids, seeds

GRID = centred_grid(90)
EMPTY = Mask.empty(GRID)


def ball(radius_mm, right_mm=0):
    return ellipsoid(GRID, radius_mm, (right_mm, 0, 0))


def volumes(regions):
    return [region.volume_ml for region in regions.values()]


def test_volumes_are_voxels_times_their_size():
    grid = Grid((40, 40, 40), (0.5, 0.5, 4))
    masks = {name: block(grid, (0, 0, 0), (side,) * 3) for name, side in (("WT", 30), ("TC", 20), ("ET", 10))}
    assert volumes(measure(masks).regions) == pytest.approx([27, 8, 1])


@given(grids, seeds)
def test_any_masks_come_to_nest_and_their_lesions_add_up(grid, seed):
    masks = {name: blobs(grid, seed + index, 0.04) for index, name in enumerate(("ET", "WT", "TC"))}
    whole, core, enhancing = nested(masks).values()
    assert not core - whole
    assert not enhancing - core
    measurements = measure(masks)
    for name, region in measurements.regions.items():
        assert sum(each.regions[name].volume_ml for each in measurements.lesions) == pytest.approx(
            region.volume_ml
        )


def test_each_enhancing_focus_has_diameters_and_only_measurable_ones_are_summed():
    foci = ball(8, -28) | ball(6, -10) | ball(3.5, 32)
    measurements = measure({"WT": ball(22, -18) | ball(7, 32), "TC": foci, "ET": foci})
    first, second, *_ = measurements.diameters
    assert [(pair.name, pair.measurable) for pair in measurements.diameters] == [
        ("1a ET", True),
        ("1b ET", True),
        ("2 ET", False),
        ("2 WT", True),
    ]
    assert measurements.enhancing_product_sum_mm2 == first.product_mm2 + second.product_mm2
    assert measurements.lesions[1].centre_ras == pytest.approx((32, 0, 0))


def test_a_moved_line_changes_the_sum():
    measurements = measure({"TC": ball(10), "ET": ball(10)})
    (pair,) = measurements.diameters
    moved = measurements.with_diameters(replace(pair, longest_ends_ras=((0, 0, 0), (30, 0, 0))))
    assert moved.enhancing_product_sum_mm2 == 30 * pair.perpendicular_mm


def test_a_region_that_is_left_out_has_no_figure_but_an_empty_one_has_zero():
    without_contrast = measure({"WT": ball(10)})
    assert (
        volumes(without_contrast.regions)[1:]
        == volumes(without_contrast.lesions[0].regions)[1:]
        == [None, None]
    )
    assert without_contrast.enhancing_product_sum_mm2 is None
    healthy = measure({"WT": EMPTY, "TC": EMPTY, "ET": EMPTY})
    assert (volumes(healthy.regions), healthy.lesions, healthy.enhancing_product_sum_mm2) == (
        [0, 0, 0],
        (),
        0,
    )


def test_a_speck_of_enhancement_leaves_et_and_a_note_says_where_it_was():
    masks, (note,) = without_specks({"WT": ball(20), "TC": ball(10), "ET": ball(1, -5)})
    assert masks == {"WT": ball(20), "TC": ball(10), "ET": EMPTY}
    assert "7 mm³ at L 5, A 0, S 0 mm" in note


def test_a_small_enhancing_focus_stays_but_a_small_bright_patch_is_only_noted():
    focus = ball(4, 30)
    masks, (note,) = without_specks({"WT": ball(4, -30) | focus, "TC": focus, "ET": focus})
    assert masks == {"WT": focus, "TC": focus, "ET": focus}
    assert "L 30" in note


def test_a_lesion_that_neither_enhances_nor_was_suspected_is_only_noted():
    masks, (note,) = without_specks({"WT": ball(9, -30) | ball(9, 30)}, suspected=ball(3, -30))
    assert masks == {"WT": ball(9, -30)}
    assert "R 30" in note


def test_measuring_needs_no_torch():
    code = "import sys, neurospine.brain as b; b.measure(b.phantom().masks); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
