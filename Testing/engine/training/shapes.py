"""Small cases with known answers, as a recipe takes them."""

import functools

import numpy as np
import SimpleITK as sitk

from neurospine import brain
from neurospine.images import Grid
from neurospine.training import Settings
from neurospine.training.dataset import find_dataset


@functools.cache
def glioma(tumour=True, spacing_mm=2):
    phantom = brain.phantom(tumour=tumour)
    labels = brain.BrainResult.from_masks(phantom.masks).labels()
    images = phantom.images | {"labels": labels, "brain": phantom.images["t1"] > 0}
    return {name: sitk.Shrink(image, [spacing_mm] * 3) for name, image in images.items()}


def aneurysm(radius=7, with_image=True):
    """A ball on the side of a straight vessel."""
    grid = Grid((64, 64, 64), (0.4, 0.4, 0.4))
    z, y, x = np.indices(grid.shape) - 32
    labels = np.select([y**2 + x**2 < 25, z**2 + (y - radius - 3) ** 2 + x**2 < radius**2], [2, 1]).astype(
        np.uint8
    )
    image = {"image": grid.image((labels > 0) * np.float32(900) + 50)} if with_image else {}
    return image | {"labels": grid.image(labels)}


def spine(with_ct=True):
    """L1 to L3 as blocks 30 mm apart."""
    grid = Grid((40, 40, 56), (2.0, 2.0, 2.0))
    labels = np.zeros(grid.shape, np.uint8)
    for value, low in (22, 6), (21, 21), (20, 36):
        labels[low : low + 12, 12:28, 10:30] = value
    ct = {"ct": grid.image((labels > 0) * np.int16(400) + np.int16(20))} if with_ct else {}
    return ct | {"labels": grid.image(labels)}


def dataset_in(task, data, validation, seed, method="plain"):
    return find_dataset(task, data, Settings(validation=validation, seed=seed, method=method))
