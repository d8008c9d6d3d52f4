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
    source = Grid.of(ct(case))
    spacing_mm = (np.prod(source.size) * source.voxel_volume_mm3 / voxel_count) ** (1 / 3)
    size = np.ceil(np.multiply(source.size, source.spacing) / spacing_mm).astype(int)
    step = np.multiply(source.size, source.spacing) / size
    corner = np.add(source.origin, np.reshape(source.direction, (3, 3)) @ (step - source.spacing) / 2)
    grid = Grid(tuple(size.tolist()), tuple(step.tolist()), tuple(corner.tolist()), source.direction)
    return grid.image(with_noise(resample(ct(case), grid, outside=-1024), 20))


def whole_trunk():
    """512 x 512 x 600 voxels of 0.8 x 0.8 x 1 mm: a real chest CT standing on a real abdomen and pelvis."""
    voxels = np.empty((600, 512, 512), np.int16)
    for case, slices, end in (
        ("validation/example-ct", slice(0, 330), -1),
        ("unlabelled/LIDC-IDRI-0314", slice(330, 600), 0),
    ):
        image = ct(case)
        found = spine.segment(image).measurements.vertebrae[-1 - end]
        right, ahead, _ = found.centre_ras
        bottom = Grid.of(image).corners_ras()[:, 2].min() + 3
        grid = Grid(
            (512, 512, slices.stop - slices.start), (0.8, 0.8, 1.0), (-right - 205, -ahead - 260, bottom)
        )
        voxels[slices] = with_noise(resample(image, grid, outside=-1000), 15)
    return Grid((512, 512, 600), (0.8, 0.8, 1.0)).image(voxels)
