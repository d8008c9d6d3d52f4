"""The longest straight lines that fit inside a flat shape. Positions are (row, column) millimetres."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from neurospine.images.grid import Floats

Shape = NDArray[np.bool_]
"""Its outermost rows and columns are empty."""

_MAX_OUTLINE_POINTS = 300
_PAIRS_PER_ROUND = 6000
_STEP_PIXELS = 0.1


def outline(shape: Shape, pixel_mm: Floats) -> Floats:
    """The midpoints of the edges between inside and outside, thinned evenly if there are very many."""
    below = np.argwhere(shape[1:] != shape[:-1]) + np.array([0.5, 0])
    beside = np.argwhere(shape[:, 1:] != shape[:, :-1]) + np.array([0, 0.5])
    points = np.concatenate([below, beside])
    if len(points) > _MAX_OUTLINE_POINTS:
        # In raster order a regular stride could keep one side of the shape only.
        around = np.argsort(np.arctan2(*(points - points.mean(0)).T), kind="stable")
        points = points[around[np.linspace(0, len(points), _MAX_OUTLINE_POINTS, endpoint=False, dtype=int)]]
    return points * pixel_mm


def longest_chord(shape: Shape, pixel_mm: Floats, longer_than_mm: float = 0) -> Floats | None:
    """The ends of the longest line between two outline points that stays inside, if it is long enough."""
    points = outline(shape, pixel_mm)
    rows, columns = points.T
    squared = np.triu((rows[:, None] - rows) ** 2 + (columns[:, None] - columns) ** 2)
    first, second = np.nonzero(squared > longer_than_mm**2 + 1e-9)
    by_length = np.argsort(-squared[first, second])
    pixels = (points / pixel_mm).astype(np.float32)
    for start in range(0, len(by_length), _PAIRS_PER_ROUND):
        pairs = by_length[start : start + _PAIRS_PER_ROUND]
        inside = _first_inside(shape, pixels[first[pairs]], pixels[second[pairs]])
        if inside is not None:
            return points[[first[pairs[inside]], second[pairs[inside]]]]
    return None


def widest_crossing(shape: Shape, pixel_mm: Floats, chord: Floats) -> Floats:
    """The ends of the longest line inside the shape that crosses `chord` at a right angle."""
    along = chord[1] - chord[0]
    length_mm, step_mm = float(np.hypot(*along)), _STEP_PIXELS * pixel_mm.min()
    across = np.array([-along[1], along[0]]) / length_mm
    feet = chord[0] + np.linspace(0, 1, int(length_mm / pixel_mm.min()) * 2 + 3)[1:-1, None] * along
    reaches_mm = []
    for side in -across, across:
        distances = np.arange(1, length_mm / step_mm + 3) * step_mm
        samples = (feet[:, None] + distances[:, None] * side) / pixel_mm
        outside = ndimage.map_coordinates(shape, samples.transpose(2, 0, 1), np.float32, order=1) < 0.5
        outside[:, -1] = True
        reaches_mm.append(distances[outside.argmax(1)] - step_mm / 2)
    widths = np.add(*reaches_mm)
    widest = np.flatnonzero(widths > widths.max() - step_mm / 2)
    best = widest[len(widest) // 2]
    return feet[best] + np.outer([-reaches_mm[0][best], reaches_mm[1][best]], across)


def _first_inside(shape: Shape, starts: NDArray[np.float32], ends: NDArray[np.float32]) -> int | None:
    """The first line that stays inside. Midpoints are tried first, then quarters: most lines fail early."""
    alive, spans = np.arange(len(starts)), ends - starts
    for level in range(1, int(np.log2(max(np.abs(spans).max(), 1))) + 3):
        fractions = np.arange(1, 2**level, 2, dtype=np.float32) / 2**level
        rows, columns = (
            (starts[alive, axis, None] + spans[alive, axis, None] * fractions + 0.5).astype(int)
            for axis in (0, 1)
        )
        alive = alive[shape[rows, columns].all(1)]
        if not len(alive):
            return None
        if level == 3 and len(alive) > 1 and _first_inside(shape, starts[alive[:1]], ends[alive[:1]]) == 0:
            break
    return int(alive[0])
