"""The stored values of a DICOM file, before any rescaling."""

from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk
from numpy.typing import NDArray
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

from neurospine.errors import InputError
from neurospine.images.dicom.frames import Frame
from neurospine.images.paths import scratch_folder

Stored = NDArray[np.integer]

_ELEMENT_HEAD_BYTES = {uid.ImplicitVRLittleEndian: 8, uid.ExplicitVRLittleEndian: 12}
_PIXEL_ATTRIBUTES = (
    "SamplesPerPixel", "NumberOfFrames", "Rows", "Columns", "BitsAllocated", "BitsStored", "HighBit",
    "PixelRepresentation", "PixelData",
)  # fmt: skip


def read_pixels(frame: Frame) -> Stored:
    """All the frames of this one's file."""
    try:
        syntax = _syntax(frame)
        if syntax in _ELEMENT_HEAD_BYTES:
            stored = _plain(frame, _ELEMENT_HEAD_BYTES[syntax])
        else:
            dataset = pydicom.dcmread(frame.path)
            stored = _decompressed(dataset) if syntax.is_compressed else dataset.pixel_array
        return _without_spare_bits(stored, frame).reshape(_frame_count(frame), *frame.shape)
    except Exception as error:  # On broken data pydicom raises whatever it runs into.
        raise InputError(
            f"{frame.path} is cut short, damaged or compressed in an unknown way. Export the series again."
        ) from error


def _syntax(frame: Frame) -> uid.UID:
    if named := frame.header.file_meta.get("TransferSyntaxUID"):
        return named
    with frame.path.open("rb") as file:
        file.seek(frame.pixels_at + 4)
        explicit = file.read(2) in (b"OW", b"OB")
    return uid.ExplicitVRLittleEndian if explicit else uid.ImplicitVRLittleEndian


def _frame_count(frame: Frame) -> int:
    return int(frame.number("NumberOfFrames")) or 1


def _plain(frame: Frame, head_bytes: int) -> Stored:
    """Straight from the file, which is several times faster than parsing its header again."""
    kind = "i" if frame.get("PixelRepresentation") else "u"
    count = _frame_count(frame) * frame.shape[0] * frame.shape[1]
    stored = np.empty(count, f"<{kind}{frame.get('BitsAllocated') // 8}")
    with frame.path.open("rb", buffering=0) as file:
        file.seek(frame.pixels_at + head_bytes)
        if file.readinto(stored.data) < stored.nbytes:
            raise EOFError
    return stored


def _decompressed(dataset: Dataset) -> Stored:
    """SimpleITK has the JPEG decoders that pydicom lacks. Shown only the pixels, it cannot rescale them."""
    bare = Dataset()
    for keyword in filter(dataset.__contains__, _PIXEL_ATTRIBUTES):
        bare.add(dataset[keyword])
    bare.PhotometricInterpretation = "MONOCHROME2"
    bare.preamble = bytes(128)
    bare.file_meta = FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = dataset.file_meta.TransferSyntaxUID
    bare.SOPClassUID = bare.file_meta.MediaStorageSOPClassUID = (
        uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    )
    if pydicom.__version_info__[0] == "2":
        bare.is_little_endian, bare.is_implicit_VR = True, False
    with scratch_folder() as folder:
        path = Path(folder, "pixels.dcm")
        bare.save_as(path)
        return sitk.GetArrayFromImage(sitk.ReadImage(path, imageIO="GDCMImageIO"))


def _without_spare_bits(stored: Stored, frame: Frame) -> Stored:
    """Bits above the stored ones may hold an overlay, and need not repeat the sign."""
    spare = stored.itemsize * 8 - frame.get("BitsStored", stored.itemsize * 8)
    return (stored << spare) >> spare if spare > 0 else stored
