"""Fit the weights with which the artery's course places an aneurysm's neck, on training shapes alone.

Run it after training a new aneurysm network, and copy its weights to `aneurysm/outlining/artery.py`.
"""

from unittest import mock

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from neurospine import aneurysm
from neurospine.aneurysm.geometry.neck import contact_disc
from neurospine.aneurysm.inputs import Levels
from neurospine.aneurysm.outlining import artery
from neurospine.aneurysm.outlining.outline import cut
from neurospine.aneurysm.outlining.search import first_views, sightings
from neurospine.aneurysm.outlining.views import Viewer
from neurospine.images import Grid, Mask, Scan, resample
from neurospine.networks import Runner, choose_models
from neurospine.reports import Table, number
from neurospine.training.chance import Chance, as_tensor
from neurospine.training.simulate.angiogram import angiogram, degrade
from Testing.data import data_path
from Testing.engine.training import corpus
from Testing.shapes import dice

CPU = torch.device("cpu")


def run():
    """Only Aneurisk's shapes are used, since their sacs were cut off by a plane."""
    paths = sorted(data_path("aneurysm/voxels").glob("C*.npz"))
    cases = [sighted(path, seed) for seed, path in enumerate(paths)]
    voxels = list(filter(None, (examples(*case) for case in cases)))
    terms, is_sac = map(np.concatenate, zip(*voxels, strict=True))
    shares = np.concatenate([np.full(len(truth), 1000 / len(truth)) for _, truth in voxels])  # Cases alike.
    (fitted,) = LogisticRegression(fit_intercept=False, tol=1e-7).fit(terms, is_sac, shares).coef_
    # The plane errs on the artery's safe side, so the constant is raised until volumes are right on average.
    low, high = (outcomes(cases, fitted + np.eye(4)[0] * rise)[:, 1].mean() for rise in (0, 1))
    fitted[0] += (1 - low) / (high - low)
    choices = {"Fitted": fitted, "Shipped": list(artery.WEIGHTS.values()), "Network alone": (0, 1, 0, 0)}
    rows = [
        [name, *(number(each, 2) for each in weights), number(outcomes(cases, weights)[:, 0].mean(), 3)]
        for name, weights in choices.items()
    ]
    columns = ["Weights", *map(str.capitalize, artery.WEIGHTS), "Mean Dice"]
    yield Table(f"The artery's weights, on the {len(cases)} shapes that they are fitted to", columns, rows)


def outcomes(cases, weights):
    """For each sac, its Dice and its share of the true volume."""
    with mock.patch.dict(artery.WEIGHTS, zip(artery.WEIGHTS, weights, strict=True)):
        truths = (Mask.from_image(shape["sac"] > 0.5) for shape, _ in cases)
        pairs = [(cut(found, true.grid).sac, true) for (_, found), true in zip(cases, truths, strict=True)]
    return np.array([(dice(sac, true), sac.count / true.count) for sac, true in pairs])


def sighted(path, seed):
    """A shape's lumen and sac, and what the network sees in an angiogram simulated from it."""
    shape, chance = corpus.aneurysm(path), Chance(seed, CPU)
    grid = Grid.of(shape["sac"])
    lumen, sac = (as_tensor(resample(shape[name], grid)[None], CPU) for name in ("lumen", "sac"))
    voxels = degrade(chance, angiogram(chance, lumen, sac, grid.spacing[0]), grid.spacing[0])
    scan, click = Scan(grid.image(voxels[0].numpy()), "image"), Mask.from_image(shape["sac"] > 0.5).centre_ras
    viewer, levels = Viewer(scan, *choose_models(aneurysm.MODELS), Runner("cpu")), Levels.around(scan, click)
    views = first_views(viewer, click, levels)
    return shape, next(each for view in views for each in sightings(viewer, view, click, levels))


def examples(shape, found):
    """The terms at each lumen voxel around the neck, and whether it is sac. None if no artery was traced."""
    disc = contact_disc(found.sac, found.close.lumen - found.sac)
    near, by_network = artery.around_neck(found, disc)
    if (terms := artery.evidence(near, by_network, disc)) is None:
        return None
    in_lumen, in_sac = (resample(shape[name], near.grid)[near.box][near.voxels] for name in ("lumen", "sac"))
    return terms[in_lumen > 0.5], (in_sac > in_lumen / 2)[in_lumen > 0.5]
