"""Deformable surfaces, which swell from the seeds and are held smooth."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from neurospine.classic.seeded.patch import Patch, Values, Voxels

_SNAKE_NODES = 24, 48
_SNAKE_STEPS = 120
_SNAKE_STIFFNESS = 0.45
_LEVEL_SET_STEPS = 60
_LEVEL_SET_CURVATURE = 0.05


def snake(patch: Patch) -> Voxels:
    """A balloon with a radius for each latitude and longitude, pushed out by lesion and in by the rest."""
    voxel_mm = patch.grid.voxel_mm
    seeds = np.argwhere(patch.lesion)
    centre = seeds[np.linalg.norm((seeds - seeds.mean(0)) * voxel_mm, axis=1).argmin()]
    polar, around = (np.indices(_SNAKE_NODES) + 0.5) * np.pi / _SNAKE_NODES[0]
    rays = np.stack([np.cos(polar), np.sin(polar) * np.sin(around), np.sin(polar) * np.cos(around)], -1)
    pressure = (2 * patch.contrast - 1).clip(-1, 1)
    pressure[patch.outside] = -1
    radii_mm = np.full(_SNAKE_NODES, 2 * voxel_mm.min())
    for _ in range(_SNAKE_STEPS):
        nodes = np.moveaxis(centre + radii_mm[..., None] * rays / voxel_mm, -1, 0)
        radii_mm += voxel_mm.min() * ndimage.map_coordinates(pressure, nodes, order=1, mode="nearest")
        radii_mm = ndimage.gaussian_filter(radii_mm.clip(0), _SNAKE_STIFFNESS, mode=("reflect", "wrap"))
    k, j, i = np.moveaxis((np.moveaxis(np.indices(patch.grid.shape), 0, -1) - centre) * voxel_mm, -1, 0)
    angles = np.array([np.arctan2(np.hypot(j, i), k), np.arctan2(j, i) % (2 * np.pi)])
    surface_mm = ndimage.map_coordinates(
        radii_mm, angles * _SNAKE_NODES[0] / np.pi - 0.5, order=1, mode="nearest"
    )
    return np.sqrt(k**2 + j**2 + i**2) <= surface_mm


def level_set(patch: Patch) -> Values:
    """It starts from the clearest lesion around the seeds, and moves by the contrast and its curvature."""
    start = ndimage.binary_propagation(patch.lesion, mask=patch.contrast > 0.8)
    evolved = sitk.ThresholdSegmentationLevelSet(
        sitk.GetImageFromArray(0.5 - start.astype(np.float32)),
        sitk.GetImageFromArray(np.where(patch.outside, 0, patch.contrast)),
        lowerThreshold=0.5,
        upperThreshold=3,
        maximumRMSError=0.005,
        curvatureScaling=_LEVEL_SET_CURVATURE,
        numberOfIterations=_LEVEL_SET_STEPS,
    )
    return (0.5 - sitk.GetArrayFromImage(evolved)).clip(0, 1)
