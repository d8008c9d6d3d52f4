"""Fine-tuning with the defaults on six studies whose contrast is changed, scored on others changed alike.

It lasts 20 minutes of processor time, which is ten minutes on two cores.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from neurospine import brain
from neurospine.images import Grid, Mask
from neurospine.reports import Table, number
from neurospine.training import Run, Settings
from Testing.data import brain_names, brain_pack, sequences_of, write_images


def changed(pack):
    """An inverted T1, a third of the enhancement, and flattened highlights in T2 and FLAIR."""
    inside = sitk.GetArrayFromImage(pack["brain"]) > 0
    voxels = {name: sitk.GetArrayFromImage(image) for name, image in sequences_of(pack).items()}
    t1, t1c, t2, flair = (values / np.median(values[inside]) for values in voxels.values())
    new = {
        "t1": 2 / (1 + t1),
        "t1c": (2 * t1 + t1c) / 3,
        "t2": np.tanh(t2 / 1.5),
        "flair": np.tanh(flair / 1.2),
    }
    return pack | {name: Grid.of(pack[name]).image(values * inside) for name, values in new.items()}


def mean_dice(models):
    scores = []
    for name in brain_names("validation"):
        pack = changed(brain_pack("validation", name))
        found, labels = brain.segment(**sequences_of(pack), device="cpu", models=models).masks, pack["labels"]
        true = map(Mask.from_image, [labels > 0, (labels == 1) | (labels == 3), labels == 3])
        pairs = zip(found.values(), true, strict=True)
        scores.append([2 * (a & b).count / (a.count + b.count) if a or b else 1 for a, b in pairs])
    return [number(dice, 3) for dice in np.mean(scores, 0)]


def run(core_minutes=20):
    with tempfile.TemporaryDirectory() as scratch:
        data, folder = Path(scratch, "data"), Path(scratch, "model")
        for name in brain_names("train")[8::17]:
            write_images(changed(brain_pack("train", name)), data / name)
        model = Run("brain", data, folder, Settings(minutes=core_minutes)).train(
            "cpu", clock=time.process_time
        )
        tuned = f"Fine-tuned, {model.history.step} steps in {core_minutes:g} core-minutes"
        rows = [("Shipped", *mean_dice([])), (tuned, *mean_dice([folder]))]
    yield Table("Mean Dice on validation studies with a changed contrast", ("Weights", *brain.REGIONS), rows)
