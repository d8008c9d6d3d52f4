import math

import numpy as np
import pytest
import surface_distance
import torch
from hypothesis import given, strategies
from monai import metrics
from scipy import ndimage

from neurospine.evaluation import evaluate
from neurospine.evaluation.lesions import _dilated
from neurospine.images import Grid, Mask
from Testing.shapes import blobs, block, grids, seeds

GRID = Grid((40, 40, 40))
CUBE, EMPTY = block(GRID, (5, 5, 5), (10, 10, 10)), Mask.empty(GRID)
slices = strategies.just(Grid((40, 30, 1), (0.7, 1.3, 5)))


def scores(result, reference, **options):
    return evaluate({"a": result}, {"a": reference}, **options).segments["a"]


def arrays(*masks):
    """Without the axis of a single slice, and with the spacing of the axes that remain."""
    grid = masks[0].grid
    return [mask.within(grid.box).squeeze() for mask in masks], grid.voxel_mm[
        np.greater(grid.shape, 1)
    ].tolist()


def test_a_shifted_cube_has_the_scores_worked_out_by_hand():
    shifted = scores(block(GRID, (7, 5, 5), (10, 10, 10)), CUBE)
    assert (shifted.dice, shifted.precision, shifted.recall, shifted.hd95_mm) == (0.8, 0.8, 0.8, 2)
    assert (shifted.jaccard, shifted.accuracy) == pytest.approx((2 / 3, 1 - 400 / 64000))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@given(grids | slices, seeds)
@pytest.mark.skipif(torch.__version__ < "2.3", reason="MONAI's metrics need torch's NumPy bridge")
def test_dice_and_distances_are_monais(grid, seed):
    masks = blobs(grid, seed), blobs(grid, seed + 1, 0.1)
    voxels, spacing = arrays(*masks)
    tensors, ours = [torch.tensor(each.tolist())[None, None] for each in voxels], scores(*masks)
    assert ours.dice == pytest.approx(metrics.compute_dice(*tensors).item(), abs=1e-5)
    assert ours.jaccard == pytest.approx(metrics.compute_iou(*tensors).item(), abs=1e-5)
    hd95 = metrics.compute_hausdorff_distance(*tensors, True, percentile=95, spacing=spacing)
    mean = metrics.compute_average_surface_distance(*tensors, True, symmetric=True, spacing=spacing)
    assert (ours.hd95_mm, ours.mean_surface_distance_mm) == pytest.approx(
        (hd95.item(), mean.item()), abs=1e-4
    )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@given(grids | slices, seeds, strategies.sampled_from([0, 1.01, 2.53]))
def test_surface_dice_is_that_of_the_surface_distance_package(grid, seed, tolerance_mm):
    ragged = Mask.from_array(np.random.default_rng(seed).random(grid.shape) > 0.3, grid) & blobs(
        grid, seed, 0.4
    )
    voxels, spacing = arrays(ragged, blobs(grid, seed))
    theirs = surface_distance.compute_surface_distances(*voxels, spacing)
    assert scores(ragged, blobs(grid, seed), tolerance_mm=tolerance_mm).surface_dice == pytest.approx(
        surface_distance.compute_surface_dice_at_tolerance(theirs, tolerance_mm)
    )


@pytest.mark.parametrize(
    ("result", "reference", "empty"), [(EMPTY, CUBE, "result"), (CUBE, EMPTY, "reference")]
)
def test_one_empty_mask_scores_worst(result, reference, empty):
    worst = scores(result, reference)
    assert (worst.dice, worst.precision, worst.recall, worst.surface_dice, worst.lesion_wise_dice) == (0,) * 5
    assert (worst.hd95_mm, worst.empty) == (pytest.approx(40 * math.sqrt(3)), empty)


def test_two_empty_masks_agree_and_are_flagged_with_the_rule():
    evaluation = evaluate(EMPTY.image(), EMPTY.image())
    (both,) = evaluation.segments.values()
    assert (both.dice, both.hd95_mm, both.empty, evaluation.ccr, evaluation.miou) == (1, 0, "both", 1, 1)
    assert "overlaps are 1 and distances 0" in repr(evaluation)


def test_each_lesion_counts_the_same_and_so_does_a_false_one():
    small, false = block(GRID, (30, 30, 30), (4, 4, 4)), block(GRID, (30, 5, 5), (1, 1, 1))
    assert scores(CUBE, CUBE | small).lesion_wise_dice == 1 / 2
    assert scores(CUBE | false, CUBE | small).lesion_wise_dice == 1 / 3


def test_a_speck_in_the_reference_is_ignored_and_a_near_piece_belongs_to_its_lesion():
    assert scores(CUBE, CUBE | block(GRID, (30, 30, 30), (3, 3, 3))).lesion_wise_dice == 1
    near = scores(CUBE, CUBE | block(GRID, (19, 5, 5), (4, 4, 4)))
    assert near.lesion_wise_dice == near.dice


@given(seeds)
def test_lesions_are_gathered_with_the_18_neighbour_element(seed):
    mask = blobs(GRID, seed, 0.01)
    expected = ndimage.binary_dilation(mask.within(GRID.box), ndimage.generate_binary_structure(3, 2), 3)
    assert _dilated(mask) == Mask.from_array(expected, GRID)


@given(seeds)
def test_ccr_accuracy_and_miou_count_voxels_by_class_also_for_nested_regions(seed):
    random, grid = np.random.default_rng(seed), Grid((8, 8, 8))
    found, true = random.integers(4, size=(2, 8, 8, 8), dtype=np.uint8)
    miou = np.mean(
        [((found == c) & (true == c)).sum() / ((found == c) | (true == c)).sum() for c in range(4)]
    )
    for convention in "labels", "brats2023":
        overall = evaluate(grid.image(found), grid.image(true), convention=convention)
        assert (overall.ccr, overall.accuracy, overall.miou) == pytest.approx(
            ((found == true)[true > 0].mean(), (found == true).mean(), miou)
        )
