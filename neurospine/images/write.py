"""Write an image file."""

import gzip
import shutil
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from neurospine.images.grid import Grid
from neurospine.images.nifti import is_nifti
from neurospine.images.nifti_header import SFORM_OFFSET
from neurospine.images.paths import itk_can_open, scratch_folder
from neurospine.images.shear import ROUNDING_SKEW, skew


def write_image(image: sitk.Image, path: Path) -> None:
    """Write in the format that the suffix names, with the quickest compression."""
    if is_nifti(path) and image.GetDimension() == 3 and skew(image.GetDirection()) > ROUNDING_SKEW:
        _write_skewed_nifti(image, path)
    elif itk_can_open(path):
        sitk.WriteImage(image, str(path), useCompression=True, compressionLevel=1)
    else:
        with scratch_folder() as folder:
            alias = folder / ("image.nii.gz" if path.suffix.lower() == ".gz" else f"image{path.suffix}")
            write_image(image, alias)
            shutil.copyfile(alias, path)


def _write_skewed_nifti(image: sitk.Image, path: Path) -> None:
    """ITK would square the axes. Keep that as the qform, and put the exact ones in the sform."""
    left, _, right = np.linalg.svd(np.reshape(image.GetDirection(), (3, 3)))
    squared = sitk.Image(image)
    squared.SetDirection((left @ right).ravel())
    with scratch_folder() as folder:
        alias = folder / "image.nii"
        sitk.WriteImage(squared, alias)
        with (
            alias.open("r+b") as plain,
            gzip.open(path, "wb", 1) if path.suffix.lower() == ".gz" else path.open("wb") as target,
        ):
            plain.seek(SFORM_OFFSET)
            plain.write(Grid.of(image).ijk_to_ras[:3].astype(np.float32).tobytes())
            plain.seek(0)
            shutil.copyfileobj(plain, target)
