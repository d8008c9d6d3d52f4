"""The voxels of a NIfTI file.

ITK's reader pads a truncated or damaged file with zeros, and turns NaN into 0, both silently.
So ITK gives the geometry, which then agrees with Slicer's, and the voxels are read here.
"""

import gzip
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

_HEADER_BYTES = 348
_CHUNK_BYTES = 1 << 20
_DATATYPES = {
    2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"
}  # fmt: skip


def is_nifti(path: Path) -> bool:
    return path.name.lower().endswith((".nii", ".nii.gz"))


def read_voxels(path: Path, header: sitk.ImageFileReader) -> NDArray[np.generic]:
    """The rescaled voxels of a file with one value in each, flat. Raises EOFError if some are missing."""
    stored = np.dtype(_DATATYPES[int(header.GetMetaData("datatype"))])
    voxels = np.empty(np.prod(header.GetSize()), stored)
    buffer = voxels.data.cast("B")
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        swapped = np.frombuffer(file.read(4), np.int32)[0] != _HEADER_BYTES
        file.seek(max(int(float(header.GetMetaData("vox_offset"))), _HEADER_BYTES))
        for start in range(0, len(buffer), _CHUNK_BYTES):
            chunk = buffer[start : start + _CHUNK_BYTES]
            if file.readinto(chunk) < len(chunk):
                raise EOFError
        file.read(1)  # Reaching the end makes gzip test its checksum.
    if swapped:
        voxels.byteswap(inplace=True)
    slope, intercept = (float(header.GetMetaData(key)) for key in ("scl_slope", "scl_inter"))
    if slope == 0 or (slope, intercept) == (1, 0):
        return voxels
    return voxels.astype(np.float32) * slope + intercept
