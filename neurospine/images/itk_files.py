"""Read an NRRD or MetaImage file with ITK, which passes over damage in compressed data unless checked."""

import contextlib
import math
import re
import shutil
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import SimpleITK as sitk

from neurospine.errors import InputError
from neurospine.images.grid import LPS_TO_RAS, Grid
from neurospine.images.header import Header
from neurospine.images.limits import MAX_VALUES, check_size
from neurospine.images.paths import itk_can_open, scratch_folder, tail

_MAX_HEADER_BYTES = 1 << 22
_CHUNK_BYTES = 1 << 14
_GZIP_OR_ZLIB = 47
_NRRD_END = re.compile(rb"\r?\n\r?\n")
_META_END = re.compile(rb"^ElementDataFile *=.*(\n|\Z)", re.MULTILINE)
_DATA_FILE = re.compile(rb"^((?:data ?file:|ElementDataFile *=) *)(.*?)\s*$", re.MULTILINE)
_UNITS_MM = {"m": 1000.0, "cm": 10.0, "um": 0.001, "micron": 0.001, "microns": 0.001}


@dataclass(frozen=True)
class _Layout:
    """A header's text, and where its voxels start. `data` is None if they are spread over several files."""

    path: Path
    text: bytes
    data: Path | None
    start: int

    @classmethod
    def of(cls, path: Path) -> Self:
        with path.open("rb") as file:
            content = file.read(_MAX_HEADER_BYTES)
        is_nrrd = content.startswith(b"NRRD")
        end = (_NRRD_END if is_nrrd else _META_END).search(content)
        text = content[: end.end()] if end else content
        named = _DATA_FILE.search(text)
        if not named or named[2].upper() == b"LOCAL":
            if not end:
                raise EOFError
            return cls(path, text, path, len(text))
        name = named[2].decode("utf-8", "surrogateescape")
        if name.startswith("LIST") or "%" in name:
            return cls(path, text, None, 0)
        if not (path.parent / name).is_file():
            raise InputError(f"{path} keeps its voxels in {name}, which is missing. Copy both files.")
        return cls(path, text, path.parent / name, 0)

    @property
    def is_packed(self) -> bool:
        return self.field("encoding") in ("gzip", "gz") or self.field("CompressedData") == "true"

    @property
    def unit(self) -> str:
        return next(iter(re.findall(r'"(.*?)"', self.field("space units"))), "mm")

    def field(self, name: str) -> str:
        found = re.search(rb"^%b *[:=] *(.*)" % name.encode(), self.text, re.MULTILINE)
        return found[1].decode("latin-1").strip().lower() if found else ""


def itk_header(path: Path) -> Header:
    layout = _Layout.of(path)
    with _reader(layout) as reader:
        size, axes = reader.GetSize(), reader.GetDimension()
        matrix = np.eye(max(axes, 3) + 1)
        matrix[:axes, :axes] = np.reshape(reader.GetDirection(), (axes, axes)) * reader.GetSpacing()
        matrix[:axes, -1] = reader.GetOrigin()
        to_ras = matrix[:3, [0, 1, 2, -1]] * LPS_TO_RAS[:, None] * _UNITS_MM.get(layout.unit, 1)
        files = list(dict.fromkeys([path, layout.data or path]))
        volumes = math.prod(size[3:]) * reader.GetNumberOfComponents()
        return Header(Grid.from_ijk_to_ras((*size, 1)[2::-1], to_ras), files, volumes)


def read_with_itk(path: Path) -> tuple[sitk.Image, list[str]]:
    """The image, with the header's fields as its metadata, and notes on it."""
    layout = _Layout.of(path)
    with _reader(layout) as reader:
        image = reader.Execute()
    if layout.data and layout.is_packed and not _has_checksum(image, layout.data):
        _test_unpacking(layout.data, layout.start)
    if layout.unit not in _UNITS_MM:
        return image, []
    image.SetSpacing(np.multiply(image.GetSpacing(), _UNITS_MM[layout.unit]))
    image.SetOrigin(np.multiply(image.GetOrigin(), _UNITS_MM[layout.unit]))
    return image, [f"the header's lengths are in {layout.unit}, and were converted to mm."]


@contextlib.contextmanager
def _reader(layout: _Layout) -> Iterator[sitk.ImageFileReader]:
    sizes = [int(side) for side in (layout.field("sizes") or layout.field("DimSize")).split()]
    check_size(layout.path, sorted(sizes, reverse=True))
    with _openable(layout) as name:
        reader = sitk.ImageFileReader()
        reader.SetImageIO("NrrdImageIO" if layout.text.startswith(b"NRRD") else "MetaImageIO")
        reader.SetFileName(str(name))
        reader.ReadImageInformation()
        check_size(layout.path, reader.GetSize(), reader.GetNumberOfComponents())
        if layout.data and layout.data.stat().st_size - layout.start < _stated_bytes(layout, reader):
            raise EOFError
        yield reader


@contextlib.contextmanager
def _openable(layout: _Layout) -> Iterator[Path]:
    """The file, or a copy of it under a name that ITK can open."""
    if itk_can_open(layout.path) and itk_can_open(layout.data or ""):
        yield layout.path
        return
    with scratch_folder() as folder:
        alias = folder / f"image{layout.path.suffix.lower()}"
        if layout.data in (None, layout.path):
            shutil.copyfile(layout.path, alias)
        else:
            shutil.copyfile(str(layout.data), folder / "voxels")
            alias.write_bytes(_DATA_FILE.sub(rb"\1voxels", layout.text) + b"\n")
        yield alias


def _stated_bytes(layout: _Layout, reader: sitk.ImageFileReader) -> int:
    """MetaImage's own complaint about a short file would go to the terminal."""
    if layout.is_packed or layout.field("BinaryData") != "true":
        return int(layout.field("CompressedDataSize") or 0)
    voxel = sitk.Image([1, 1], reader.GetPixelID(), reader.GetNumberOfComponents())
    return math.prod(reader.GetSize()) * sitk.GetArrayViewFromImage(voxel).nbytes


def _has_checksum(image: sitk.Image, data: Path) -> bool:
    """gzip ends in a CRC and a length, and zlib in an Adler sum."""
    voxels, end = sitk.GetArrayViewFromImage(image), tail(data, 8)
    if end[4:] == (voxels.nbytes % 2**32).to_bytes(4, "little"):
        return end[:4] == zlib.crc32(voxels).to_bytes(4, "little")
    return end[4:] == zlib.adler32(voxels).to_bytes(4, "big")


def _test_unpacking(data: Path, start: int) -> None:
    """ITK may have reordered the voxels, so a checksum that differs is not yet proof of damage."""
    unpacker, length = zlib.decompressobj(_GZIP_OR_ZLIB), 0
    with data.open("rb") as file:
        file.seek(start)
        while not unpacker.eof:
            chunk = file.read(_CHUNK_BYTES)
            length += len(unpacker.decompress(chunk))
            if not chunk or length > 8 * MAX_VALUES:
                raise EOFError
