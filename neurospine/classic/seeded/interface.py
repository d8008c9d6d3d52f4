"""The one way into every method, with the cropping before it and the clean-up after."""

import itertools
from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from neurospine.classic.seeded.methods import AUTOMATIC, Method, choose_method
from neurospine.classic.seeded.patch import Patch, Values
from neurospine.classic.seeded.seeds import Marks, Seeds, points_of, touching
from neurospine.errors import InputError
from neurospine.images import Box, Grid, Mask
from neurospine.images.boxes import enclosing, is_empty

REACH_MM = 40
"""Without a box, how far from the inside seeds the lesion is looked for."""

_SMOOTHING_VOXELS = 0.7


def outline(
    images: Sequence[sitk.Image],
    *,
    inside: Marks = (),
    outside: Marks = (),
    box_ras: ArrayLike | None = None,
    within: Mask | None = None,
    method: str | Method = AUTOMATIC,
    solid: bool = True,
) -> Mask:
    """The lesion, on the first image's grid. The images are aligned 3D scans, of any number and kind.

    `inside` and `outside` are RAS points or masks, `box_ras` is two opposite corners, and `within` is
    where the lesion can lie, such as the brain. The pieces that hold a seed are kept, or else the largest,
    and if `solid` their holes are filled. Raises `InputError` for seeds that the method cannot use.
    """
    grid = Grid.of(images[0])
    seeds = Seeds.on(grid, inside, outside)
    method = choose_method(method, seeds) if isinstance(method, str) else method
    method.check_seeds(seeds)
    box = _box(grid, seeds, box_ras)
    method.check_installed()
    patch = Patch.cut(images, grid.cropped(box), seeds, within)
    found = Mask.from_probability(_scores(method, patch), patch.grid, grid)
    if within is not None:
        found &= within.onto(grid)
    found = (found | seeds.inside) - seeds.outside
    lesion = touching(found, seeds.inside) if seeds.inside else Mask.union(found.parts()[:1], grid)
    return lesion.filled() - seeds.outside if solid and lesion else lesion


def _scores(method: Method, patch: Patch) -> Values:
    """The method's answer without speckle. It runs on just past the tissue, so that it reaches its edge."""
    score = np.reshape(method.run(patch), patch.grid.shape) * patch.tissue
    score[patch.inside], score[patch.outside] = 1, 0
    sigma_mm = _SMOOTHING_VOXELS * patch.grid.voxel_mm.min()
    return patch.smoothed(score, sigma_mm) / patch.smoothed(patch.tissue, sigma_mm).clip(1e-6)


def box_at(grid: Grid, box_ras: ArrayLike) -> Box:
    """The voxels between two opposite corners."""
    corners = np.asarray(box_ras, float).ravel()
    if corners.size != 6 or not np.isfinite(corners).all():
        raise InputError("A box is two opposite corners. Give R, A and S in millimetres for each.")
    box = grid.box_around(list(itertools.product(*corners.reshape(2, 3).T)), 1e-2)
    if is_empty(box):
        raise InputError("The box lies outside the scan. Place it around the lesion.")
    return box


def _box(grid: Grid, seeds: Seeds, box_ras: ArrayLike | None) -> Box:
    if box_ras is None:
        if not seeds.inside:
            raise InputError("Say where the lesion is: give a seed inside it, or a box around it.")
        return enclosing([grid.box_around(points_of(seeds.inside), REACH_MM), seeds.outside.box])
    box = box_at(grid, box_ras)
    if enclosing([box, seeds.inside.box]) != box:
        raise InputError("An inside seed lies outside the box. Move the seed, or widen the box.")
    return box
