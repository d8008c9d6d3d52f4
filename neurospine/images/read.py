"""Read an image, or say why it cannot be read."""

import contextlib
import re
import zlib
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import SimpleITK as sitk

from neurospine.errors import InputError
from neurospine.images.header import Header
from neurospine.images.itk_files import itk_header, read_with_itk
from neurospine.images.limits import check_one_volume
from neurospine.images.nifti import is_nifti, nifti_header, read_nifti
from neurospine.images.paths import as_path

IMAGE_SUFFIXES = ".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"
_SUFFIXES = re.compile(rf"(\.seg)?({'|'.join(map(re.escape, IMAGE_SUFFIXES))})$", re.IGNORECASE)


class Loaded(NamedTuple):
    """An image, the path that opens it again, and notes on what was wrong with its header.

    `modality` is DICOM's code, such as "CT". Other formats have none.
    """

    image: sitk.Image
    path: Path
    notes: list[str]
    modality: str = ""


def is_image_file(path: Path) -> bool:
    return path.name.lower().endswith(IMAGE_SUFFIXES) and not path.name.startswith(".")


def stem(path: Path) -> str:
    """A name without the suffixes of an image or a segmentation."""
    return _SUFFIXES.sub("", path.name)


def read_image(source: str | PathLike[str]) -> sitk.Image:
    """Read a NIfTI, NRRD or MetaImage file as it is stored, or a DICOM series."""
    return load(source).image


def read_header(source: str | PathLike[str]) -> Header:
    """The header of one 3D volume. Refuses, as `open_scan` would, whatever a header shows to be wrong."""
    path = as_path(source)
    with _explained(path):
        if is_image_file(path) and path.is_file():
            header = nifti_header(path) if is_nifti(path) else itk_header(path)
        else:
            from neurospine.images import dicom

            header = dicom.series_header(dicom.open_series(source))
    check_one_volume(path, header.grid.size, header.volumes)
    return header


def load(source: str | PathLike[str]) -> Loaded:
    path = as_path(source)
    with _explained(path):
        if is_image_file(path) and path.is_file():
            image, notes = read_nifti(path) if is_nifti(path) else read_with_itk(path)
            return Loaded(image, path.resolve(), notes)
        from neurospine.images import dicom  # Importing pydicom takes longer than reading a file.

        series = dicom.open_series(source)
        image, notes = dicom.read_series(series)
        return Loaded(image, series.path, notes, series.first.code("Modality").upper())


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"You may not read {path}. Ask for access, or copy it.") from error
    except (RuntimeError, EOFError, OSError, ValueError, LookupError, OverflowError, zlib.error) as error:
        raise InputError(f"{path} is cut short, damaged or unreadable. Copy or export it again.") from error
