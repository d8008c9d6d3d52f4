"""Whether the scan holds enough of a vertebra to measure it."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from neurospine.images import Mask
from neurospine.images.boxes import box_start
from neurospine.images.grid import Floats
from neurospine.spine.body import Body

_MAX_CUT_MM2, _MAX_CUT_SHARE = 150.0, 0.1
_PADDING_HU, _BEYOND_MM = -1020, 2.5


def is_cut_across(mask: Mask) -> bool:
    """Whether the first or last axial slice takes off more than the tips of its processes."""
    grid, axis = mask.grid, mask.grid.axial_axis
    count = len(_on_faces(mask, axis))
    area_mm2 = count * grid.voxel_volume_mm3 / grid.voxel_mm[axis]
    return bool(area_mm2 > _MAX_CUT_MM2 or count > _MAX_CUT_SHARE * mask.count)


def reaches_edge(mask: Mask, body: Body | None) -> bool:
    """Whether the body, or if none was found any part, lies on one of the scan's six faces."""
    points = np.concatenate([_on_faces(mask, axis) for axis in range(3)])
    if body is None:
        return bool(len(points))
    right, ahead, _ = body.local(points).T / body.depth_mm
    return bool(((np.abs(right) < 0.7) & (ahead > -0.5)).any())


def meets_padding(mask: Mask, body: Body, hu: NDArray[np.generic]) -> bool:
    """Whether the body ends at the rim of the field of view, beyond which scanners write less than air."""
    lines = np.array(body.height_lines_ras)
    outwards = np.array([body.forwards, np.negative(body.forwards), np.negative(body.upwards), body.upwards])
    sides = np.array([lines[0].mean(0), lines[2].mean(0), *lines[1]]) + _BEYOND_MM * outwards
    return bool((ndimage.map_coordinates(hu, mask.grid.to_index(sides).T, order=0) <= _PADDING_HU).any())


def _on_faces(mask: Mask, axis: int) -> Floats:
    indices = [np.empty((0, 3), int)]
    for face in {0, mask.grid.shape[axis] - 1} & {mask.box[axis].start, mask.box[axis].stop - 1}:
        on_face = np.argwhere(mask.voxels.take([face - mask.box[axis].start], axis)) + box_start(mask.box)
        on_face[:, axis] = face
        indices.append(on_face)
    return mask.grid.to_ras(np.concatenate(indices))
