"""Shapes and steps that the tests of BrainTumorSeg share."""

from functools import cache

import numpy as np
import slicer

from neurospine import brain
from neurospine.images import Grid
from NeuroSpineLib.scene import markups
from Testing.standin import user

GRID = Grid.around([(-50, -40, -25), (50, 40, 25)], spacing_mm=1)
LARGE, SMALL = (20, 0, 0), (-30, 5, 8)
TURN = [[0.8, -0.6, 0, 12], [0.6, 0.8, 0, -7], [0, 0, 1, 3], [0, 0, 0, 1]]

phantom = cache(brain.phantom)


def ball(centre_ras, radius_mm):
    positions = GRID.to_ras(np.moveaxis(np.indices(GRID.shape), 0, -1))
    return np.linalg.norm(positions - centre_ras, axis=-1) <= radius_mm


def table(panel, number):
    user.wait_until_idle()
    return user.read_table(panel.results.tables.views[number])


def whole_tumour_ml(panel):
    return float(table(panel, 0)[-1]["Whole tumour (mL)"])


def line(name):
    return slicer.mrmlScene.GetFirstNodeByName(name)


def lengthen(name, by_mm):
    start, end = markups.points_of(line(name))
    user.drag(line(name), 1, end + by_mm * (end - start) / np.linalg.norm(end - start))


def apply(panel, *answers):
    user.wait_until_idle()
    user.press(panel.apply_button, *answers)
    user.wait_until_idle()


def node_ids():
    return {node.GetID() for node in slicer.mrmlScene.GetNodes()}
