"""Whether the scan holds enough of a vertebra to measure it."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from neurospine.images import Mask
from neurospine.images.boxes import box_shape, box_start, overlap, paste, shifted, widened
from neurospine.spine.geometry.body import Body
from neurospine.spine.inputs import is_padding

_MAX_CUT_MM2, _SLIVER_ML = 150.0, 6.0


class Cut:
    """Where a vertebra meets the scan's six faces, or the padding beyond its field of view."""

    def __init__(self, mask: Mask, hu: NDArray[np.generic] | None) -> None:
        grid, box = mask.grid, widened(mask.box, 2)
        seen = overlap(box, grid.box)
        padding = np.zeros(box_shape(seen), bool) if hu is None else is_padding(hu[seen])
        if padding.any():
            # Noise in gas can be as dark, but not over a whole patch. The voxel next to padding is blurred.
            patch = np.where(np.arange(3) == grid.axial_axis, 1, 3)
            padding = ndimage.maximum_filter(ndimage.minimum_filter(padding, patch), patch + 2)
        unseen = np.ones(box_shape(box), bool)
        paste(padding, seen, unseen, box)
        own = shifted(mask.box, -box_start(box))
        rims = [
            mask.voxels & (unseen[shifted(own, step)] | unseen[shifted(own, -step)]) for step in np.eye(3)
        ]
        rim = np.unravel_index(np.flatnonzero(rims[0] | rims[1] | rims[2]), mask.voxels.shape)
        self._points_ras = grid.to_ras(np.column_stack(rim) + box_start(mask.box))
        count = np.count_nonzero(rims[grid.axial_axis])
        area_mm2 = count * grid.voxel_volume_mm3 / grid.voxel_mm[grid.axial_axis]
        self.across = bool(area_mm2 > _MAX_CUT_MM2 or (count and mask.volume_ml < _SLIVER_ML))
        """Whether the first or last axial slice takes off more than the tips of its processes."""

    def reaches(self, body: Body | None) -> bool:
        """Whether the body is cut or, if none was found, any part."""
        if body is None:
            return bool(len(self._points_ras))
        right, ahead, _ = body.local(self._points_ras).T / body.depth_mm
        return bool(((np.abs(right) < 0.7) & (ahead > -0.5)).any())
