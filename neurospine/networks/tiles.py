"""Split an input that is too large for one pass."""

import math
from collections.abc import Iterator

from neurospine.images.boxes import Box, box_shape, overlap, widened
from neurospine.networks.model import SIDE_MULTIPLE

MAX_TILE_VOXELS = 3_000_000
"""About 1 GB of activations in float32."""

_CONTEXT_VOXELS = SIDE_MULTIPLE


def tiles(whole: Box, max_voxels: int, kept: Box | None = None) -> Iterator[tuple[Box, Box]]:
    """Pairs of the box to run on and the box to keep of it. The kept boxes partition `whole`.

    Cuts fall on the networks' coarsest lattice, so a tile differs from one pass only by its context.
    """
    kept = kept or whole
    seen = overlap(widened(kept, _CONTEXT_VOXELS), whole)
    sides = box_shape(kept)
    if math.prod(box_shape(seen)) <= max_voxels or max(sides) <= 2 * SIDE_MULTIPLE:
        yield seen, kept
        return
    axis = sides.index(max(sides))
    cut = kept[axis].start + sides[axis] // (2 * SIDE_MULTIPLE) * SIDE_MULTIPLE
    for half in slice(kept[axis].start, cut), slice(cut, kept[axis].stop):
        yield from tiles(whole, max_voxels, (*kept[:axis], half, *kept[axis + 1 :]))
