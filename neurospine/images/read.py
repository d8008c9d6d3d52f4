"""Read an image file, or say why it cannot be read."""

import zlib
from os import PathLike
from pathlib import Path

import SimpleITK as sitk

from neurospine.errors import InputError
from neurospine.images import nifti

IMAGE_SUFFIXES = ".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"


def is_image_file(path: Path) -> bool:
    return path.name.lower().endswith(IMAGE_SUFFIXES) and not path.name.startswith(".")


def read_image(source: str | PathLike[str]) -> sitk.Image:
    """Read a NIfTI, NRRD or MetaImage file as it is stored, with any number of dimensions."""
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.is_dir() or not is_image_file(path):
        raise InputError(f"{path} is not an image file. Give a NIfTI, NRRD or MetaImage file.")
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        if nifti.is_nifti(path) and reader.GetNumberOfComponents() == 1:
            return _read_nifti(path, reader)
        return reader.Execute()
    except (RuntimeError, EOFError, OSError, zlib.error) as error:
        raise InputError(f"{path} is cut short, damaged or unreadable. Copy or export it again.") from error


def _read_nifti(path: Path, header: sitk.ImageFileReader) -> sitk.Image:
    voxels = nifti.read_voxels(path, header).reshape(header.GetSize()[::-1])
    image = sitk.GetImageFromArray(voxels, isVector=False)
    image.SetSpacing(header.GetSpacing())
    image.SetOrigin(header.GetOrigin())
    image.SetDirection(header.GetDirection())
    return image
