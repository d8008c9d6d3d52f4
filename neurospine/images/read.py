"""Read an image file, or say why it cannot be read."""

import zlib
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import SimpleITK as sitk

from neurospine.errors import InputError
from neurospine.images import nifti

IMAGE_SUFFIXES = ".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"


def is_image_file(path: Path) -> bool:
    return path.name.lower().endswith(IMAGE_SUFFIXES) and not path.name.startswith(".")


class Loaded(NamedTuple):
    """An image, the path that opens it again, and notes on what was wrong with its header."""

    image: sitk.Image
    path: Path
    notes: list[str]


def read_image(source: str | PathLike[str]) -> sitk.Image:
    """Read a NIfTI, NRRD or MetaImage file with any number of dimensions, or a DICOM series."""
    return load(source).image


def load(source: str | PathLike[str]) -> Loaded:
    path = Path(source)
    if is_image_file(path) and path.is_file():
        return Loaded(_read_file(path), path.resolve(), [])
    from neurospine.images import dicom  # Importing pydicom takes longer than reading a file.

    series = dicom.open_series(source)
    image, notes = dicom.read_series(series)
    return Loaded(image, series.path, notes)


def _read_file(path: Path) -> sitk.Image:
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
