"""Sacs whose answers are known, and the simulated angiograms of the data set."""

import functools
import json
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from neurospine.aneurysm import Neck
from neurospine.images import Mask, read_image
from neurospine.images.boxes import box_start
from Testing import shapes
from Testing.data import data_path

FINE = shapes.centred_grid(30, (0.3, 0.3, 0.3))


def where(grid, inside):
    """The voxels for which a function of R, A and S is true."""
    return Mask.from_array(
        inside(*np.moveaxis(grid.to_ras(np.moveaxis(np.indices(grid.shape), 0, -1)), -1, 0)), grid
    )


def cut(lumen, level_mm):
    """A lumen as a sac above a level and a vessel below it, and that plane."""
    neck = Neck.through((0, 0, level_mm - 1e-6), (0, 0, 1))
    sac = neck.above(lumen)
    return {"Aneurysm 1": sac, "Vessel": lumen - sac}, neck


@functools.cache
def ball_on_artery(grid=FINE):
    """A ball of radius 4 at the origin, cut at S -3, on the side of an artery 4 mm wide."""
    return cut(where(grid, lambda r, a, s: (r**2 + a**2 + s**2 < 16) | (a**2 + (s + 5.4) ** 2 < 4)), -3)


@dataclass(frozen=True)
class Case:
    name: str
    image: sitk.Image
    sac: Mask
    vessel: Mask
    facts: dict

    @property
    def seed(self):
        return self.facts["seed_ras"]

    @property
    def neck_mm(self):
        return 4 * self.facts["published"]["neck_area_mm2"] / self.facts["published"]["neck_perimeter_mm"]


def case_names():
    return sorted(folder.name for folder in data_path("aneurysm/validation").iterdir())


@functools.cache
def case(name):
    folder = data_path(f"aneurysm/validation/{name}")
    labels, facts = read_image(folder / "labels.nii.gz"), json.loads((folder / "case.json").read_text())
    return Case(
        name, read_image(folder / "image.nii.gz"), *(Mask.from_image(labels == n) for n in (1, 2)), facts
    )


def clicks_in(mask, count, min_depth_voxels=0):
    """Seeded, and by default anywhere in the mask: right up to its wall and its neck."""
    depths = ndimage.distance_transform_edt(np.pad(mask.voxels, 1))[1:-1, 1:-1, 1:-1]
    inside = np.argwhere(depths > min_depth_voxels) + box_start(mask.box)
    return mask.grid.to_ras(np.random.default_rng(0).permutation(inside)[:count])
