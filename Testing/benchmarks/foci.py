"""Second enhancing foci, grafted into the validation brains; and tumour outlined in multiple sclerosis.

The grafts are other validation patients' tumours, shrunk. Nothing here is shared with training's simulator.
"""

import itertools
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from neurospine import brain
from neurospine.images import Grid, Mask
from neurospine.reports import Table, number
from Testing.data import brain_names, brain_pack, sequences_of

DIAMETERS_MM = 10, 12, 15, 20
CLEARANCE_MM = 15
FOUND_SHARE = 0.1
FURTHER_SEEDS = 2000, 2100, 2200, 2300
UNSEEN_HEADS = "ms-long-03-2", "ms-long-19-2"


class Focus(NamedTuple):
    diameter_mm: int
    with_oedema: bool
    core: Mask


def arrays_of(name):
    """A study's z-scored sequences, their means and deviations, its labels and its brain."""
    pack = brain_pack("validation", name)
    labels, inside = sitk.GetArrayFromImage(pack["labels"]), sitk.GetArrayFromImage(pack["brain"]) > 0
    images = np.stack([sitk.GetArrayFromImage(image) for image in sequences_of(pack).values()])
    mean, deviation = (f(images[:, inside], axis=1).reshape(4, 1, 1, 1) for f in (np.mean, np.std))
    return (images - mean) / deviation, mean, deviation, labels, inside


def donor_of(name):
    """The sequences, WT and TC around a study's largest core, and its width; None if it hardly enhances."""
    images, _, _, labels, _ = arrays_of(name)
    grid = Grid(labels.shape[::-1])
    core = Mask.from_array((labels == 1) | (labels == 3), grid).parts()[0]
    if np.mean(labels[core.box][core.voxels] == 3) < 0.4:
        return None
    whole = next(part for part in Mask.from_array(labels, grid).parts() if part & core)
    box = grid.box_around(grid.corners_ras(whole.box), margin_mm=8)
    return np.stack([*images[:, *box], whole.within(box), core.within(box)]), max(core.voxels.shape)


def shrunk(donor, diameter_mm):
    volume, width_mm = donor
    scale = diameter_mm / width_mm
    smooth = [ndimage.gaussian_filter(channel, 0.3 / scale) for channel in volume]
    return np.stack([ndimage.zoom(channel, scale, order=1) for channel in smooth])


def grafted_study(name, donors, seed):
    """A validation study with one focus of each diameter in healthy brain, half of them with their oedema."""
    random = np.random.default_rng(seed)
    images, mean, deviation, labels, inside = arrays_of(name)
    grid, foci = Grid.of(brain_pack("validation", name)["labels"]), []
    tissue = ndimage.uniform_filter(images[2], 7) < 0.5  # not in the ventricles
    free = (
        ndimage.minimum_filter(inside, 19)
        & tissue
        & ~ndimage.maximum_filter(labels > 0, 2 * CLEARANCE_MM + 11)
    )
    for index, diameter_mm in enumerate(DIAMETERS_MM):
        with_oedema = (index + seed) % 2 == 0
        graft = shrunk(donors[random.choice([other for other in donors if other != name])], diameter_mm)
        centre = random.choice(np.argwhere(free))
        shift = centre - np.round(ndimage.center_of_mass(graft[5])).astype(int)
        box = tuple(
            slice(max(0, s), min(n, s + m))
            for s, n, m in zip(shift, grid.shape, graft.shape[1:], strict=True)
        )
        graft = graft[:, *(slice(side.start - s, side.stop - s) for side, s in zip(box, shift, strict=True))]
        room = inside[box] & (labels[box] == 0)
        opacity = (2 * ndimage.gaussian_filter(graft[4 if with_oedema else 5], 0.7)).clip(0, 1) * room
        images[:, *box] += opacity * (graft[:4] - images[:, *box])
        foci.append(Focus(diameter_mm, with_oedema, Mask.from_array((graft[5] > 0.5) & room, grid, box)))
        free[tuple(slice(max(0, at - 2 * CLEARANCE_MM), at + 2 * CLEARANCE_MM) for at in centre)] = False
    voxels = ((images * deviation + mean).clip(1e-3) * inside).astype(np.float32)
    return dict(zip(brain.SEQUENCES, map(grid.image, voxels), strict=True)), foci


def grafted_studies(first_seeds=(0,)):
    names = brain_names("validation")
    donors = {name: donor for name in names if (donor := donor_of(name))}
    draws = (draw for first in first_seeds for draw in enumerate(names, first))
    return (grafted_study(name, donors, seed) for seed, name in draws)


def score(focus, result):
    """Whether a focus was found, as a tumour core that enhances, and the Dice of that core."""
    touching = [part for part in result.masks["TC"].parts() if part & focus.core]
    core = Mask.union(touching, result.grid)
    shared = (core & focus.core).count
    found = shared >= FOUND_SHARE * focus.core.count and bool(core & result.masks["ET"])
    return found, 2 * shared / (core.count + focus.core.count)


def foci_table(title, studies, models):
    scores = []
    for images, foci in studies:
        result = brain.segment(**images, models=models)
        scores += [(focus, *score(focus, result)) for focus in foci]
    groups = {f"{mm} mm": [s for s in scores if s[0].diameter_mm == mm] for mm in DIAMETERS_MM}
    groups["With oedema"] = [s for s in scores if s[0].with_oedema]
    groups["Without oedema"] = [s for s in scores if not s[0].with_oedema]
    rows = [
        (kind, f"{sum(s[1] for s in group)} of {len(group)}", number(np.mean([s[2] for s in group]), 2))
        for kind, group in (groups | {"All": scores}).items()
    ]
    return Table(title, ("Foci", "Found", "Mean Dice of TC"), rows)


def sclerosis_table(models):
    rows = []
    for name, given in itertools.product(UNSEEN_HEADS, [("t1", "t2", "flair"), ("flair",)]):
        images = {
            key: image for key, image in sequences_of(brain_pack("heads", name)).items() if key in given
        }
        volume_ml = brain.segment(**images, models=models).masks["WT"].volume_ml
        rows.append((name, ", ".join(brain.SEQUENCES[key] for key in images), number(volume_ml, 2)))
    return Table(
        "Multiple sclerosis in patients unseen in training", ("Head", "Sequences", "WT (mL)"), rows, 2
    )


def run(models=()):
    yield foci_table("Enhancing foci grafted into the validation studies", grafted_studies(), models)
    yield foci_table("Four further draws of the grafts", grafted_studies(FURTHER_SEEDS), models)
    yield sclerosis_table(models)
