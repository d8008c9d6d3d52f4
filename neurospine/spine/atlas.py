"""The first two vertebrae, which are unlike the rest and so anchor the count."""

import numpy as np

from neurospine.images import Mask
from neurospine.images.boxes import box_start
from neurospine.images.grid import Floats

_ATLAS_WIDER, _AXIS_TALLER = 1.2, 1.4
_DENS_RADIUS_MM, _DENS_BASE_MM = 6.5, 3.0


def is_atlas(mask: Mask, below: Mask) -> bool:
    """The atlas has no body: its bulk lies out to the sides."""
    return bool(_points_ras(mask)[:, 0].std() > _ATLAS_WIDER * _points_ras(below)[:, 0].std())


def is_axis(mask: Mask, below: Mask) -> bool:
    """With its dens, the axis is far taller than the vertebra below."""
    return bool(np.ptp(_points_ras(mask)[:, 2]) > _AXIS_TALLER * np.ptp(_points_ras(below)[:, 2]))


def dens_within(atlas: Mask, axis: Mask) -> Mask:
    """The part of `atlas` that is really the dens, which rises through it and so can vote with it."""
    ring, body = _points_ras(atlas), _points_ras(axis)
    midline, middle = body[:, 0].mean(), body[:, 1].mean()
    front = body[(np.abs(body[:, 0] - midline) < _DENS_RADIUS_MM) & (body[:, 1] > middle)]
    arch = ring[(np.abs(ring[:, 0] - midline) < _DENS_RADIUS_MM) & (ring[:, 1] > middle)]
    if not len(front) or not len(arch) or front[:, 2].max() > np.median(arch[:, 2]) + _DENS_BASE_MM:
        return Mask.empty(atlas.grid)
    base = front[front[:, 2] > front[:, 2].max() - 2 * _DENS_BASE_MM].mean(0)
    # The dens stands at the back of what crosses the midline in front of the cord.
    behind = arch[arch[:, 1] < np.percentile(arch[:, 1], 5) + 2 * _DENS_RADIUS_MM].mean(0)
    upwards = (behind - base) / np.linalg.norm(behind - base)
    voxels = np.zeros_like(atlas.voxels)
    voxels[atlas.voxels] = np.linalg.norm(np.cross(ring - base, upwards), axis=1) < _DENS_RADIUS_MM
    return Mask.from_array(voxels, atlas.grid, atlas.box)


def _points_ras(mask: Mask) -> Floats:
    return mask.grid.to_ras(np.argwhere(mask.voxels) + box_start(mask.box))
