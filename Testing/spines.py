"""The real spine CTs, and large ones made from them."""

import functools

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from neurospine import spine
from neurospine.images import Grid, Mask, read_image, resample
from Testing.data import data_path

TRAINING = "train/s0002", "train/s0009", "train/verse005", "train/verse006", "train/verse007"
VALIDATION = "validation/verse008", "validation/example-ct"
UNLABELLED = "unlabelled/s0521", "unlabelled/LIDC-IDRI-0314", "unlabelled/Pancreas-CT-CB_001"

OTHER_BONE = 100
NEAR_MM = 10
_CUT_IN_REFERENCE = {
    "train/s0002": ("T1", "T2"),
    "train/s0009": ("T9", "T10", "T11"),
    "validation/example-ct": ("T11",),
}


@functools.lru_cache(maxsize=4)
def ct(case):
    return read_image(data_path(f"spine/{case}/ct.nii.gz"))


def labels(case):
    return read_image(data_path(f"spine/{case}/labels.nii.gz"))


def whole_vertebrae(case):
    """The reference's vertebrae by name, without those of which the scan holds only a part."""
    image = labels(case)
    values, grid = sitk.GetArrayViewFromImage(image), Grid.of(image)
    return {
        name: mask
        for name, kind in spine.LEVELS.items()
        if name not in ("Sacrum", *_CUT_IN_REFERENCE.get(case, ()))
        and (mask := Mask.from_array(values == kind.label_value, grid))
    }


def spine_and_surroundings(values, voxel_mm):
    """The labelled spine, and the voxels near it on which a method that finds all bone can be scored."""
    truth = (values > 0) & (values != OTHER_BONE)
    return truth, (ndimage.distance_transform_edt(~truth, voxel_mm) <= NEAR_MM) & (values != OTHER_BONE)


def with_noise(voxels, deviation_hu, seed=0):
    noise = np.random.default_rng(seed).standard_normal(voxels.shape, np.float32)
    return (voxels + deviation_hu * noise).round().astype(np.int16)


def refined(case, voxel_count):
    """A CT interpolated to about this many cubic voxels, with fresh noise so that it is not smoother."""
    grid = with_voxel_count(Grid.of(ct(case)), voxel_count)
    return grid.image(with_noise(resample(ct(case), grid, outside=-1024), 20))


def with_voxel_count(source, voxel_count):
    """The same field of view, in about this many cubic voxels."""
    spacing_mm = (np.prod(source.size) * source.voxel_volume_mm3 / voxel_count) ** (1 / 3)
    size = np.ceil(np.multiply(source.size, source.spacing) / spacing_mm).astype(int)
    step = np.multiply(source.size, source.spacing) / size
    corner = np.add(source.origin, np.reshape(source.direction, (3, 3)) @ (step - source.spacing) / 2)
    return Grid(tuple(size.tolist()), tuple(step.tolist()), tuple(corner.tolist()), source.direction)


def trunk(slice_mm=1.0, *, chest=True):
    """512 x 512 pixels of 0.8 mm: a real abdomen and pelvis, 330 mm long, under 270 mm of a real chest."""
    parts = []
    for case, length_mm, end in (("validation/example-ct", 330, 0), ("unlabelled/LIDC-IDRI-0314", 270, -1))[
        : 1 + chest
    ]:
        image = ct(case)
        right, ahead, _ = spine.segment(image).measurements.vertebrae[end].centre_ras
        origin = -right - 205, -ahead - 260, Grid.of(image).corners_ras()[:, 2].min() + 3
        grid = Grid((512, 512, round(length_mm / slice_mm)), (0.8, 0.8, slice_mm), origin)
        parts.append(with_noise(resample(image, grid, outside=-1000), 15))
    voxels = np.concatenate(parts)
    return Grid(voxels.shape[::-1], (0.8, 0.8, slice_mm)).image(voxels)
