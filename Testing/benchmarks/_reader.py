"""A simulated reader, who sees the reference outline and marks the scan on its axial slices."""

import numpy as np
from scipy import ndimage

from neurospine.classic.seeded import stroke
from neurospine.images import Mask
from neurospine.images.boxes import overlap, widened

_CLEARANCE_MM, _OUTSIDE_MM = 2, 6
_MAX_HALF_STROKE_MM = 20
_SLICE_QUANTILES = 0.15, 0.5, 0.85


def click(mask):
    """The point deepest inside."""
    return _deepest(mask, _depth_mm(mask))


def box(lesion):
    """Two corners, 6 mm clear of the lesion."""
    corners = lesion.grid.corners_ras(lesion.box)
    return corners.min(0) - _OUTSIDE_MM, corners.max(0) + _OUTSIDE_MM


def lines(mask, slices=1):
    """A straight stroke through the deepest point, or one on each of three slices."""
    depth = _depth_mm(mask)
    planes = [True] if slices == 1 else _planes(mask.voxels, mask.grid.axial_axis)
    return np.concatenate([_line(mask, depth * plane) for plane in planes])


def strokes(lesion):
    """On three slices, a line inside the lesion and a loop 6 mm outside it."""
    grid = lesion.grid
    around = overlap(widened(lesion.box, np.ceil(2 * _OUTSIDE_MM / grid.voxel_mm)), grid.box)
    voxels = lesion.within(around)
    shell = np.abs(ndimage.distance_transform_edt(~voxels, grid.voxel_mm) - _OUTSIDE_MM) < 0.5
    loops = shell & np.any(_planes(voxels, grid.axial_axis), 0)
    return lines(lesion, 3), Mask.from_array(loops, grid, around)


def next_correction(outline, truth):
    """The name and arguments of the correction for the largest error that is thick enough to mark."""
    errors = [(markable(truth - outline), True), (markable(outline - truth), False)]
    error, is_missed = max(errors, key=lambda pair: pair[0].count)
    centre = click(error)
    whole, other = (truth, outline) if is_missed else (outline, truth)
    if not next(part for part in whole.parts() if part.contains(centre)) & other:
        return "add" if is_missed else "remove", {"point_ras": centre}
    return "refine", {"inside" if is_missed else "outside": lines(error)}


def markable(error):
    """Its largest piece, once what is only a voxel or two thick is left out."""
    thick = Mask.from_array(ndimage.binary_opening(error.voxels), error.grid, error.box) if error else error
    return Mask.union((thick or error).parts()[:1], error.grid)


def _line(mask, depth):
    """The longest one, up to 40 mm, that passes the deepest point and stays 2 mm clear of the edge."""
    grid, centre = mask.grid.cropped(mask.box), _deepest(mask, depth)
    clear = depth >= min(_CLEARANCE_MM, depth.max())
    steps = np.arange(0, _MAX_HALF_STROKE_MM + 0.1, 0.5)[:, None]

    def end(direction):
        points = centre + steps * direction
        inside = ndimage.map_coordinates(clear, grid.to_index(points).round().T, order=0)
        return points[np.logical_and.accumulate(inside).sum() - 1]

    directions = [np.array([np.cos(angle), np.sin(angle), 0]) for angle in np.arange(12) * np.pi / 12]
    pairs = [(end(-direction), end(direction)) for direction in directions]
    return stroke(max(pairs, key=lambda ends: np.linalg.norm(ends[0] - ends[1])))


def _planes(voxels, axis):
    indices = np.quantile(np.nonzero(voxels)[axis], _SLICE_QUANTILES, method="nearest")
    return [np.indices(voxels.shape, sparse=True)[axis] == index for index in indices]


def _depth_mm(mask):
    return ndimage.distance_transform_edt(np.pad(mask.voxels, 1), mask.grid.voxel_mm)[1:-1, 1:-1, 1:-1]


def _deepest(mask, depth):
    return mask.grid.cropped(mask.box).to_ras(np.unravel_index(depth.argmax(), depth.shape))
