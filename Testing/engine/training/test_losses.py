import math

import pytest
import torch

from neurospine.networks import nested_probabilities
from neurospine.training.losses import hard_dice, log_probabilities, region_loss
from neurospine.training.muon import orthogonalised
from neurospine.training.tensors import as_array, as_tensor

ONES = torch.ones(1, 1, 10, 10, 10)


def test_the_regions_nest_as_at_inference():
    logits = torch.randn(1, 3, 4, 4, 4, generator=torch.Generator().manual_seed(0))
    expected = as_tensor(nested_probabilities(as_array(logits[0])))
    torch.testing.assert_close(log_probabilities(logits).exp()[0], expected)


def test_an_undecided_answer_costs_its_entropy_and_its_dice():
    dice = (2 * 500 + 50) / (250 + 1000 + 50)
    assert region_loss(0 * ONES, ONES, ONES).item() == pytest.approx(2 * math.log(2) + 1 - dice)


def test_a_sure_answer_costs_nothing_if_right_or_where_there_is_no_weight():
    assert region_loss(30 * ONES, ONES, ONES).item() == pytest.approx(0, abs=1e-5)
    assert region_loss(30 * ONES, 0 * ONES, 0 * ONES).item() == pytest.approx(0, abs=1e-5)
    assert 20 < region_loss(30 * ONES, 0 * ONES, ONES) < math.inf


def test_dice_is_two_thirds_for_half_a_region_and_one_for_rightly_nothing():
    half = torch.cat([ONES[:, :, :5], -ONES[:, :, 5:]], 2)
    assert hard_dice(half, ONES, ONES).item() == pytest.approx(2 / 3)
    assert hard_dice(-ONES, 0 * ONES, ONES) == 1


def test_muon_evens_out_singular_values_and_keeps_their_directions():
    small, large, zero = torch.diag(torch.tensor([1, -0.1, 0.02])), 50 * torch.eye(5, 9), torch.zeros(2, 4)
    for before, after in zip([small, large, zero], orthogonalised([small, large, zero]), strict=True):
        torch.testing.assert_close(after, before.sign(), atol=0.35, rtol=0)
