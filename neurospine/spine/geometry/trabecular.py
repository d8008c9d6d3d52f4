"""The region of a vertebral body in which its trabecular attenuation is read."""

import itertools
from dataclasses import replace

import numpy as np
from scipy import ndimage

from neurospine.images import Mask
from neurospine.images.boxes import box_shape, box_start, is_empty, widened
from neurospine.spine.geometry.body import Body
from neurospine.spine.geometry.memory import remembered
from neurospine.spine.levels import BONE

CORTEX_MM = 3.0
REGION = replace(BONE, name="Trabecular regions", title="Trabecular region", colour="#3fe0c5")

_WIDTH_DEPTHS, _LENGTH_DEPTHS, _AHEAD_DEPTHS, _HALF_HEIGHT = 0.28, 0.25, 0.06, 0.25


@remembered
def trabecular_region(mask: Mask, body: Body) -> Mask:
    """An oval column in the middle half of the body, clear of the cortex.

    It stands forwards, away from the basivertebral vein. In an adult's L1 it is about 200 mm² across.
    """
    grid = mask.grid
    semi_axes = np.array(
        [_WIDTH_DEPTHS * body.depth_mm, _LENGTH_DEPTHS * body.depth_mm, _HALF_HEIGHT * body.heights_mm[1]]
    )
    middle = np.array([0, _AHEAD_DEPTHS * body.depth_mm, 0])
    corners = middle + semi_axes * list(itertools.product((-1, 1), repeat=3))
    box = grid.box_around(body.centre_ras + corners @ body.axes)
    if is_empty(box):
        return Mask.empty(grid)
    indices = np.moveaxis(np.indices(box_shape(box)), 0, -1) + box_start(box)
    right, ahead, up = np.moveaxis((body.local(grid.to_ras(indices)) - middle) / semi_axes, -1, 0)
    column = Mask.from_array((right**2 + ahead**2 <= 1) & (np.abs(up) <= 1), grid, box)
    # A voxel's distance is to the centre of one outside, so the outermost layer of thick slices must go too.
    around = widened(box, np.ceil(CORTEX_MM / grid.voxel_mm).astype(int) + 1)
    solid = mask.within(around)
    solid[0, 0, 0] = False  # The distance needs something to be measured from.
    deep = (ndimage.distance_transform_edt(solid, grid.voxel_mm) > CORTEX_MM) & ndimage.binary_erosion(solid)
    return column & Mask.from_array(deep, grid, around)
