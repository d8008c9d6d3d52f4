"""An input image, from a file or from memory, checked and made ready for a task."""

import math
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from neurospine.errors import InputError
from neurospine.images.boxes import Box
from neurospine.images.grid import Grid
from neurospine.images.limits import check_one_volume, check_size
from neurospine.images.read import Loaded, load
from neurospine.images.resample import crop
from neurospine.images.shear import upright

ImageSource: TypeAlias = sitk.Image | Loaded | str | PathLike[str]


@dataclass(frozen=True)
class Scan:
    """A 3D image with one value a voxel, what it is for, and what the reader should know about it."""

    image: sitk.Image
    role: str
    path: Path | None = None
    notes: tuple[str, ...] = ()
    modality: str = ""
    """DICOM's code, if it was read from DICOM."""

    @property
    def grid(self) -> Grid:
        return Grid.of(self.image)

    @property
    def voxels(self) -> NDArray[np.float32]:
        """A read-only view in the stored type, valid only while this scan exists."""
        return sitk.GetArrayViewFromImage(self.image)

    @property
    def name(self) -> str:
        """For errors. Notes use `role`, since a path may name the patient."""
        return f"{self.role} ({self.path})" if self.path else self.role

    def cropped(self, box: Box) -> Self:
        return replace(self, image=crop(self.image, box))

    def cleaned(self, background: float | None = None) -> Self:
        """Refuse a blank scan, and set NaN and infinite voxels to `background`, or else the lowest value."""
        voxels = self.voxels
        lowest, highest = voxels.min(), voxels.max()
        if lowest == highest:
            raise InputError(f"{self.name} is blank: every voxel is {lowest:g}. Export it again.")
        if np.isfinite(lowest) and np.isfinite(highest):
            return self
        valid = np.isfinite(voxels)
        if background is None:
            background = float(voxels.min(where=valid, initial=np.finfo(voxels.dtype).max))
        invalid_count = valid.size - np.count_nonzero(valid)
        note = f"{self.role}: {invalid_count:,} voxels were NaN or infinite, and were treated as background."
        image = self.grid.image(np.where(valid, voxels, background))
        return replace(self, image=image, notes=(*self.notes, note)).cleaned()


def open_scan(source: ImageSource, role: str, *, allow_slice: bool = False) -> Scan:
    """Read `source` if it is a path, check its shape, and remove any tilt. For values see `Scan.cleaned`.

    With `allow_slice`, a 2D image becomes a volume of one slice.
    """
    if isinstance(source, str | PathLike):
        source = load(source)
    image, path, notes, modality = source if isinstance(source, Loaded) else (source, None, [], "")
    name = Scan(image, role, path).name
    check_size(name, image.GetSize())
    check_one_volume(name, image.GetSize(), volume_count(image), allow_slice=allow_slice)
    (image,) = volumes_of(image)
    image, tilt_notes = upright(image, name)
    return Scan(image, role, path, tuple(f"{role}: {note}" for note in (*notes, *tilt_notes)), modality)


def volume_count(image: sitk.Image) -> int:
    parts = 2 if image.GetPixelID() in (sitk.sitkComplexFloat32, sitk.sitkComplexFloat64) else 1
    return max(image.GetNumberOfComponentsPerPixel(), parts) * math.prod(image.GetSize()[3:])


def volumes_of(image: sitk.Image) -> list[sitk.Image]:
    """Each 3D volume with one value a voxel, whether the image holds them as components or along an axis."""
    if image.GetDimension() > 3:
        places = np.ndindex(image.GetSize()[3:])
        return [volume for place in places for volume in volumes_of(image[:, :, :, *place])]
    if image.GetDimension() == 2:
        image = sitk.JoinSeries([image])
    if "vector" in image.GetPixelIDTypeAsString():
        return [sitk.VectorIndexSelectionCast(image, index) for index in range(volume_count(image))]
    return [image]
