"""Read a NIfTI file.

ITK's reader pads a truncated or damaged file with zeros, and turns NaN into 0, both silently. It unpacks
twice as fast, though, so its voxels are taken where they have the file's own checksum.
"""

import contextlib
import gzip
import math
import struct
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from neurospine.images.grid import Grid
from neurospine.images.header import Header
from neurospine.images.limits import check_size
from neurospine.images.nifti_header import HEADER_BYTES, NiftiHeader
from neurospine.images.paths import itk_can_open, tail
from neurospine.images.shear import skew

_CHUNK_BYTES = 1 << 18
_GZIP_START = b"\x1f\x8b"
_ITK_MAX_SKEW = 1e-5


def is_nifti(path: Path) -> bool:
    return path.name.lower().endswith((".nii", ".nii.gz"))


def nifti_header(path: Path) -> Header:
    with _opened(path) as (_, header):
        grid = Grid.from_ijk_to_ras((*header.size, 1)[2::-1], header.ijk_to_ras)
        return Header(grid, [path], math.prod((*header.size[3:], *header.stored.shape)))


def read_nifti(path: Path) -> tuple[sitk.Image, list[str]]:
    """The rescaled image, and notes on its header. Further volumes become the components of its voxels."""
    with _opened(path) as (file, header):
        image = _unpacked_by_itk(path, header, file) if isinstance(file, gzip.GzipFile) else None
        if image is None:
            image = _read_here(header, file)
    grid = Grid.from_ijk_to_ras((1, 1, 1), header.ijk_to_ras)
    axes = image.GetDimension()
    image.SetSpacing(grid.spacing[:axes])
    image.SetOrigin(grid.origin[:axes])
    direction = np.reshape(grid.direction, (3, 3))[:axes, :axes]
    image.SetDirection((direction if axes == 3 or skew(direction) < _ITK_MAX_SKEW else np.eye(2)).ravel())
    return image, header.notes


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[BufferedIOBase, NiftiHeader]]:
    """Compression is told by content, since files get renamed."""
    with path.open("rb") as raw, gzip.open(raw) if raw.peek(2).startswith(_GZIP_START) else raw as file:
        header = NiftiHeader.parse(file.read(HEADER_BYTES))
        check_size(path, header.size, math.prod(header.stored.shape))
        file.seek(0)
        yield file, header


def _unpacked_by_itk(path: Path, header: NiftiHeader, file: BufferedIOBase) -> sitk.Image | None:
    checksum, length = struct.unpack("<II", tail(path, 8))
    plain = len(header.size) == 3 and header.stored.isnative and not (header.scale or header.notes)
    whole = length == (header.offset + math.prod(header.size) * header.stored.itemsize) % 2**32
    if not (plain and whole and itk_can_open(path) and path.name.endswith(".nii.gz")):
        return None
    if skew(header.ijk_to_ras[:, :3]) > _ITK_MAX_SKEW:
        return None
    try:
        image = sitk.ReadImage(path, imageIO="NiftiImageIO")
    except RuntimeError:
        return None
    for key in image.GetMetaDataKeys():
        image.EraseMetaData(key)
    found = zlib.crc32(sitk.GetArrayViewFromImage(image), zlib.crc32(file.read(header.offset)))
    return image if found == checksum and image.GetSize() == header.size else None


def _read_here(header: NiftiHeader, file: BufferedIOBase) -> sitk.Image:
    voxels = np.empty(header.size[::-1], header.stored)
    buffer = voxels.reshape(-1).view(np.uint8).data
    file.seek(header.offset)
    for start in range(0, len(buffer), _CHUNK_BYTES):
        chunk = buffer[start : start + _CHUNK_BYTES]
        if file.readinto(chunk) < len(chunk):
            raise EOFError
    file.read(1)  # Reaching the end makes gzip test its checksum.
    voxels = voxels.astype(voxels.dtype.newbyteorder("="), copy=False)
    if header.scale:
        voxels = voxels.astype(np.float32)
        voxels *= header.scale[0]
        voxels += header.scale[1]
    if len(header.size) <= 3:
        return sitk.GetImageFromArray(voxels, isVector=bool(header.stored.shape))
    shape = header.size[2::-1]
    volumes = np.moveaxis(voxels.reshape(math.prod(header.size[3:]), *shape, -1), 0, 3)
    return sitk.GetImageFromArray(volumes.reshape(*shape, -1), isVector=True)
