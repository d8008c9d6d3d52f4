"""The published training methods against the plain loop, from scratch, at equal processor time.

These are minutes of training with one seed: they show what a method does at that size, and no more.
"""

import functools
import tempfile
import time
from pathlib import Path

import numpy as np
import SimpleITK as sitk
import torch

from neurospine import spine
from neurospine.images import read_image
from neurospine.networks import Model, shipped_model, unet
from neurospine.reports import Table, number
from neurospine.training import Run, Settings
from neurospine.training.loop import Supply, Trainer, mean_dice, seeded
from neurospine.training.recipes import RECIPES
from Testing.data import brain_names, data_path
from Testing.engine.training import corpus

CPU = torch.device("cpu")
UNLABELLED_STUDIES = 30


def recipe_of(name, make, arguments):
    return RECIPES[name]([functools.partial(make, *each) for each in arguments], CPU)


def trained(name, supply, **options):
    settings = Settings(from_scratch=True, rate=5e-3, **options)
    with seeded(settings.seed):
        network = unet.build(shipped_model(name))
    trainer = Trainer(network, supply, settings, CPU, time.process_time)
    with tempfile.TemporaryDirectory() as scratch:
        trainer.run(Path(scratch, "checkpoint.pt"), lambda *_: None)
    return trainer


def row(title, trainer, predict, held_out, side):
    return title, str(trainer.history.step), *(number(dice, 3) for dice in mean_dice(predict, held_out, side))


def brain_table(minutes):
    studies = [("train", name) for name in brain_names("train")]
    rest = [study for study in studies if study not in studies[5::10]][::3][:UNLABELLED_STUDIES]
    labelled = recipe_of("brain-locate", corpus.brain, studies[5::10])
    held_out = recipe_of("brain-locate", corpus.brain, [("validation", n) for n in brain_names("validation")])
    unlabelled = recipe_of("brain-locate", lambda *study: without_labels(corpus.brain(*study)), rest)
    rows = []
    for method, extra in ("plain", None), ("deep-supervision", None), ("shape-aware", unlabelled):
        supply = Supply(labelled, unlabelled=extra)
        trainer = trained("brain-locate", supply, method=method, minutes=minutes, patch=64, batch=1)
        rows.append(row(method, trainer, trainer.average.network, held_out, 96))
    rows.append(row("shape-aware, its fusion module", trainer, fused(trainer.average), held_out, 96))
    title = f"Dice at 2 mm from 10 labelled and {len(rest)} unlabelled brains, {minutes:g} core-minutes each"
    return Table(title, ("Method", "Steps", "Brain", "Tumour"), rows)


def without_labels(case):
    return case | {"labels": case["labels"] * 0}


def fused(method):
    return lambda images: method.branches(images, method.network.decode(images)).final


def aneurysm_table(minutes):
    shapes = [(path,) for path in sorted(data_path("aneurysm/voxels").glob("C*[0-9].npz"))]
    training, held_out = (
        recipe_of("aneurysm", corpus.aneurysm, part) for part in (shapes[::2], shapes[1::4])
    )
    rows = []
    for method in "plain", "mesh-edges":
        trainer = trained("aneurysm", Supply(training), method=method, minutes=minutes, patch=32, batch=4)
        rows.append(row(method, trainer, trainer.average.network, held_out, 32))
    title = f"Dice on simulated angiograms of unseen shapes, {minutes:g} core-minutes each"
    return Table(title, ("Method", "Steps", "Lumen", "Sac"), rows)


def edge_scores(title, found, true):
    both, either = (found & true).sum(), (found | true).sum()
    overlaps = both / either, (true.size - either) / (true.size - both)
    scores = np.mean(found == true), both / max(1, found.sum()), both / true.sum(), np.mean(overlaps)
    return title, *(number(score, 3) for score in scores)


def edge_table(folder):
    """The peer is the gradient's magnitude, cut where it marks as many voxels as are true."""
    cases = [(path,) for path in sorted(data_path("spine/validation").iterdir())]
    samples = list(recipe_of("ct-edges", corpus.real_spine, cases).examples(64))
    images, targets, weights = (torch.stack(part) for part in zip(*samples, strict=True))
    with torch.no_grad():
        logits = unet.load(Model.open(folder))(images)
    slopes = torch.stack(torch.gradient(images, dim=(2, 3, 4))).norm(dim=0)
    true, logits, slopes = (values[weights > 0].numpy() for values in (targets > 0.5, logits, slopes))
    rows = [
        edge_scores("Gradient", slopes > np.quantile(slopes, 1 - true.mean()), true),
        edge_scores("Edge network", logits > 0, true),
    ]
    return Table(
        "The spine's surface in the validation CT", ("Map", "Accuracy", "Precision", "Recall", "MIoU"), rows
    )


def field_table(folder):
    cases, rows = sorted(data_path("spine/validation").iterdir()), []
    for title, models in ("Even smoothing", []), ("Weakened across edges", [folder]):
        found = [spine.segment(case / "ct.nii.gz", device="cpu", models=models).labels() for case in cases]
        rows.append(
            (
                title,
                *(bone_dice(a, read_image(c / "labels.nii.gz")) for a, c in zip(found, cases, strict=True)),
            )
        )
    return Table("Dice of the labelled vertebrae, as one", ("HMRF", *(case.name for case in cases)), rows)


def bone_dice(found, true):
    values = [value for value in np.unique(sitk.GetArrayViewFromImage(true)) if 0 < value < 26]
    found, true = (np.isin(sitk.GetArrayFromImage(image), values) for image in (found, true))
    return number(2 * (found & true).sum() / (found.sum() + true.sum()), 4)


def edge_tables(minutes):
    with tempfile.TemporaryDirectory() as scratch:
        data, folder = Path(scratch, "data"), Path(scratch, "model")
        for case in data_path("spine/train").iterdir():
            corpus.write_case(data / case.name, corpus.real_spine, case)
        Run("ct-edges", data, folder, Settings(minutes=minutes, rate=5e-3, validation=0)).train(
            "cpu", clock=time.process_time
        )
        yield edge_table(folder)
        yield field_table(folder)


def run():
    yield brain_table(minutes=2)
    yield aneurysm_table(minutes=1.5)
    yield from edge_tables(minutes=1.5)
