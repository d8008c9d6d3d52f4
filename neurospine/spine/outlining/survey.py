"""Run the network: over the whole scan at 3 mm to find the spine, then along the spine at 1.25 mm."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from neurospine.images import Box, Grid, Mask
from neurospine.images.boxes import (
    box_between,
    box_shape,
    box_start,
    is_empty,
    overlap,
    paste,
    shifted,
    widened,
)
from neurospine.networks import SIDE_MULTIPLE, Model, Runner
from neurospine.progress import Progress, silent
from neurospine.spine import inputs
from neurospine.spine.inputs import Calibration

CERTAIN_LOGIT = 12.0

_BODY_HU, _THINNED_MM = -300, 1.6
_MIN_PIECE_ML, _MAX_GAP_MM = 2.0, 45
_MARGIN_MM = 9
_END_VOXELS = 3
_SLAB_VOXELS, _SLAB_CONTEXT_VOXELS = 176, 16


@dataclass(frozen=True)
class Survey:
    """What the network says. `bone` is a logit on `grid`; the rest describe each voxel where it is positive.

    `voxels` are (k, j, i) indices, and `votes` are where each puts its vertebra's centre, likewise.
    `levels` are fractional label values, good to about one level; `sacral` is a probability.
    `at_end` is true near the first or last slice that was scanned.
    """

    grid: Grid
    bone: NDArray[np.float32]
    voxels: NDArray[np.intp]
    votes: NDArray[np.float32]
    levels: NDArray[np.float32]
    sacral: NDArray[np.float32]
    at_end: NDArray[np.bool_]


def locate(image: sitk.Image, calibration: Calibration, model: Model, runner: Runner) -> Mask:
    """A rough mask of the spine, which is empty if there is none."""
    whole = Grid.around(Grid.of(image).corners_ras(), inputs.LOCATE_SPACING_MM)
    hu = calibration.resampled(_thinned(image), whole)
    body = Mask.from_array(hu > _BODY_HU, whole).parts()
    if not body:
        return Mask.empty(whole)
    box = _network_sized(Mask.union([part for part in body if part.count > body[0].count / 4], whole).box)
    channel = np.full(box_shape(box), inputs.AIR_HU, np.float32)
    paste(hu, whole.box, channel, box)
    grid = whole.cropped(box)
    pieces = Mask.from_array(runner.run(model, inputs.network_input(channel)[None])[0] > 0, grid).parts()
    return _one_column([piece for piece in pieces if piece.volume_ml >= _MIN_PIECE_ML], grid)


def survey(
    image: sitk.Image,
    calibration: Calibration,
    column: Mask,
    model: Model,
    runner: Runner,
    progress: Progress = silent,
) -> Survey:
    """Look closely at the spine, in slabs that follow its curves."""
    points = column.points_ras
    grid = Grid.around(points, inputs.SURVEY_SPACING_MM, _MARGIN_MM)
    bone = np.full(grid.shape, -CERTAIN_LOGIT, np.float32)
    in_scan = grid.box_around(Grid.of(image).corners_ras())
    slabs, found, outputs, at_end = list(_slabs(grid, points)), [], [], []
    for done, (seen, kept) in enumerate(slabs):
        progress(done / len(slabs), "Outlining the spine")
        kept = overlap(kept, in_scan)
        hu = calibration.resampled(image, grid.cropped(seen))
        logits = runner.run(model, inputs.network_input(hu)[None])[:, *shifted(kept, -box_start(seen))]
        bone[kept] = logits[0].clip(-CERTAIN_LOGIT, CERTAIN_LOGIT)
        found.append(np.argwhere(logits[0] > 0) + box_start(kept))
        outputs.append(logits[1:, logits[0] > 0])
        k, j, i = (found[-1] - box_start(seen)).T
        beyond = [hu[(k + step).clip(0, len(hu) - 1), j, i] for step in (-_END_VOXELS, _END_VOXELS)]
        at_end.append(inputs.is_padding(np.array(beyond)).any(0))
    voxels, (sacral, *offsets, level) = np.concatenate(found), np.concatenate(outputs, axis=1)
    return Survey(
        grid,
        bone,
        voxels,
        (voxels + np.column_stack(offsets) * inputs.OFFSET_UNIT_VOXELS).astype(np.float32),
        level * inputs.LEVEL_UNIT + inputs.MIDDLE_LEVEL,
        np.tanh(sacral / 2) / 2 + 0.5,
        np.concatenate(at_end),
    )


def _thinned(image: sitk.Image) -> sitk.Image:
    """Voxels about 1.5 mm apart are enough to find the spine, and far quicker than averaging them all."""
    grid = Grid.of(image)
    steps = (
        np.minimum(np.round(_THINNED_MM / np.array(grid.spacing)), np.array(grid.size) // 2)
        .clip(1)
        .astype(int)
    )
    # Counting from the same side of the patient keeps the same voxels however the file stored its axes.
    backwards = np.reshape(grid.direction, (3, 3)).sum(0) < 0
    starts = (np.array(grid.size) - 1) % steps * backwards
    voxels = sitk.GetArrayViewFromImage(image)[tuple(map(slice, starts[::-1], grid.shape, steps[::-1]))]
    to_whole = np.diag([*steps, 1])
    to_whole[:3, 3] = starts
    return Grid.from_ijk_to_ras(voxels.shape, grid.ijk_to_ras @ to_whole).image(voxels)


def _one_column(pieces: list[Mask], grid: Grid) -> Mask:
    """The largest piece, and those in line with it: metal or a lost vertebra can break a spine."""
    column, others = pieces[:1], pieces[1:]
    for piece in column:
        reach = widened(piece.box, np.array([_MAX_GAP_MM, 6, 6]) // inputs.LOCATE_SPACING_MM)
        near = [other for other in others if not is_empty(overlap(other.box, reach))]
        others = [other for other in others if all(other is not one for one in near)]
        column += near
    return Mask.union(column, grid)


def _slabs(grid: Grid, points_ras: NDArray[np.float64]) -> Iterator[tuple[Box, Box]]:
    """Pairs of the box to run on and the box to keep of it."""
    heights = grid.to_index(points_ras)[:, 0]
    count = math.ceil((grid.shape[0] - 2 * _SLAB_CONTEXT_VOXELS) / _SLAB_VOXELS)
    for low, high in itertools.pairwise(
        np.linspace(0, grid.shape[0], max(count, 1) + 1).astype(int).tolist()
    ):
        bottom, top = max(low - _SLAB_CONTEXT_VOXELS, 0), min(high + _SLAB_CONTEXT_VOXELS, grid.shape[0])
        across = grid.box_around(points_ras[(heights >= bottom) & (heights < top)], _MARGIN_MM)[1:]
        seen = _network_sized((slice(bottom, top), *across))
        yield seen, overlap(seen, (slice(low, high), *grid.box[1:]))


def _network_sized(box: Box) -> Box:
    shape = np.array(box_shape(box))
    size = np.ceil(shape / SIDE_MULTIPLE).clip(2).astype(int) * SIDE_MULTIPLE
    start = box_start(box) - (size - shape) // 2
    return box_between(start, start + size)
