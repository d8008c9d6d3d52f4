"""The panel, and a result in it."""

import numpy as np
import pytest

from neurospine import brain
from neurospine.images import Mask
from NeuroSpineLib.scene import volumes
from Testing.extension.brain.steps import GRID, LARGE, SMALL, ball
from Testing.standin import user


@pytest.fixture
def panel(scene):
    return user.open_module("BrainTumorSeg")


@pytest.fixture
def scan(panel):
    noise = np.random.default_rng(0).integers(1, 99, GRID.shape, np.int16)
    return volumes.add_volume(GRID.image(noise), "T1c")


@pytest.fixture
def segmentation(panel, scan):
    """Two lesions of known size, put into the scene as a run would."""
    radii = {"WT": 15, "TC": 10, "ET": 10}
    masks = {name: Mask.from_array(ball(LARGE, r) | ball(SMALL, r * 0.7), GRID) for name, r in radii.items()}
    node = panel.logic.add_result(brain.BrainResult.from_masks(masks), {"t1c": scan}, np.eye(4))
    user.wait_until_idle()
    return node
