"""Methods that follow the contrast outwards from the seeds."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from neurospine.classic.seeded.patch import Patch, Voxels

_PULSE_STEPS, _PULSE_LINKING = 8, 0.35
_PULSE_THRESHOLDS = 0.9, 0.62


def threshold(patch: Patch) -> Voxels:
    """Otsu's threshold."""
    otsu = sitk.OtsuThreshold(
        patch.grid.image(patch.contrast), patch.grid.image(patch.tissue), 0, 1, 128, True, 1
    )
    return sitk.GetArrayFromImage(otsu) > 0


def region_growing(patch: Patch) -> Voxels:
    """Take in neighbours that are nearer to the region's mean than to the background's, then renew it."""
    region = patch.lesion
    for _ in range(2):
        alike = patch.contrast > patch.contrast[region].mean() / 2
        region = ndimage.binary_propagation(patch.lesion, mask=alike & ~patch.outside)
    return region


def watershed(patch: Patch) -> Voxels:
    """Flood the gradient from the seeds and from the rim of the box."""
    slope = np.linalg.norm([ndimage.sobel(patch.contrast, axis) for axis in range(3)], axis=0)
    markers = np.select([patch.lesion, patch.background | (patch.contrast <= 0)], [1, 2]).astype(np.uint8)
    basins = sitk.MorphologicalWatershedFromMarkers(
        patch.grid.image(slope), patch.grid.image(markers), markWatershedLine=False
    )
    return sitk.GetArrayFromImage(basins) == 1


def pulse_coupled(patch: Patch) -> Voxels:
    """A neuron a voxel. The seeds fire first; each pulse lifts its neighbours over a decaying threshold."""
    fired = patch.lesion
    for level in np.geomspace(*_PULSE_THRESHOLDS, _PULSE_STEPS):
        linking = ndimage.uniform_filter(fired.astype(np.float32), 3)
        activity = patch.contrast * (1 + _PULSE_LINKING * 2 * linking)
        fired = fired | (activity > level)
    return fired
