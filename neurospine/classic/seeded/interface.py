"""The one way into every method, with the cropping before it and the clean-up after."""

import itertools
from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from neurospine.classic.seeded.methods import AUTOMATIC, Method, choose_method
from neurospine.classic.seeded.patch import Patch, Values
from neurospine.classic.seeded.seeds import Marks, Seeds, touching
from neurospine.errors import InputError
from neurospine.images import Box, Grid, Mask, format_point
from neurospine.images.boxes import enclosing, is_empty

REACH_MM = 40
"""Without a box, how far from the inside seeds the lesion is looked for; twice that if it goes on."""

_CUT_AREA_MM2 = 100
_BOUNDLESS_SIDES = 3
_RIM_MM = 2
_LEAK_FACTOR = 1.6
"""An outline that grows by more than this in the wider box has leaked into healthy tissue."""

_SMOOTHING_VOXELS = 0.7


def outline(
    images: Sequence[sitk.Image],
    *,
    inside: Marks = (),
    outside: Marks = (),
    box_ras: ArrayLike | None = None,
    reach_mm: float | None = None,
    within: Mask | None = None,
    method: str | Method = AUTOMATIC,
    solid: bool = True,
) -> Mask:
    """The lesion, on the first image's grid. The images are aligned 3D scans, of any number and kind.

    `inside` and `outside` are RAS points or masks. The search is bounded by `box_ras`, two opposite corners,
    or else by `reach_mm` from the inside seeds, and by `within`, such as the brain. The pieces that hold a
    seed are kept, or else the largest, and if `solid` their holes are filled. Raises `InputError` for seeds
    that the method cannot use.
    """
    grid = Grid.of(images[0])
    seeds = Seeds.on(grid, inside, outside)
    method = choose_method(method, seeds) if isinstance(method, str) else method
    method.check_seeds(seeds)
    box, *wider_boxes = _boxes(grid, seeds, box_ras, reach_mm)
    method.check_installed()

    def lesion_in(box: Box) -> Mask:
        patch = Patch.cut(images, grid.cropped(box), seeds, within)
        found = Mask.from_probability(_scores(method, patch), patch.grid, grid)
        if within is not None:
            found &= within.onto(grid)
        found = (found | seeds.inside) - seeds.outside
        return touching(found, seeds.inside) if seeds.inside else Mask.union(found.parts()[:1], grid)

    lesion = lesion_in(box)
    for wider in map(lesion_in, wider_boxes if _cut_sides(lesion, box) else ()):
        if wider.count < _LEAK_FACTOR * lesion.count:
            lesion = wider
    return lesion.filled() - seeds.outside if solid and lesion else lesion


def check_bounded(lesion: Mask, click: Mask) -> None:
    """Refuse what has run on in all directions from a click, as healthy tissue does."""
    if _cut_sides(lesion, lesion.grid.box_around(click.points_ras, REACH_MM - _RIM_MM)) >= _BOUNDLESS_SIDES:
        raise InputError(
            f"No lesion with an edge was found at {format_point(click.centre_ras)}. "
            "Click in the middle of one, or mark it with strokes."
        )


def _cut_sides(lesion: Mask, box: Box) -> int:
    """How many sides of the box more than a tendril meets, where the scan goes on."""
    grid, voxels = lesion.grid, lesion.within(box)
    return sum(
        voxels.take(end, axis).sum() * grid.voxel_volume_mm3 / grid.voxel_mm[axis] > _CUT_AREA_MM2
        for axis, side in enumerate(box)
        for end, goes_on in ((0, side.start > 0), (-1, side.stop < grid.shape[axis]))
        if goes_on
    )


def _scores(method: Method, patch: Patch) -> Values:
    """The method's answer without speckle. It runs on just past the tissue, so that it reaches its edge."""
    score = np.reshape(method.run(patch), patch.grid.shape) * patch.tissue
    score[patch.inside], score[patch.outside] = 1, 0
    sigma_mm = _SMOOTHING_VOXELS * patch.grid.voxel_mm.min()
    return patch.smoothed(score, sigma_mm) / patch.smoothed(patch.tissue, sigma_mm).clip(1e-6)


def _boxes(grid: Grid, seeds: Seeds, box_ras: ArrayLike | None, reach_mm: float | None) -> list[Box]:
    """Those to try in turn."""
    if box_ras is None:
        if not seeds.inside:
            raise InputError("Say where the lesion is: give a seed inside it, or a box around it.")
        if reach_mm is not None:
            return [grid.box_around(seeds.inside.points_ras, reach_mm)]
        near = (grid.box_around(seeds.inside.points_ras, times * REACH_MM) for times in (1, 2))
        return [enclosing([box, seeds.outside.box]) for box in near]
    corners = np.asarray(box_ras, float).ravel()
    if corners.size != 6 or not np.isfinite(corners).all():
        raise InputError("A box is two opposite corners. Give R, A and S in millimetres for each.")
    box = grid.box_around(list(itertools.product(*corners.reshape(2, 3).T)), 1e-2)
    if is_empty(box):
        raise InputError("The box lies outside the scan. Place it around the lesion.")
    if enclosing([box, seeds.inside.box]) != box:
        raise InputError("An inside seed lies outside the box. Move the seed, or widen the box.")
    return [box]
