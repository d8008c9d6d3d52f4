"""An input image, from a file or from memory, checked and made ready for a task."""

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
from neurospine.images.read import load
from neurospine.images.resample import crop

ImageSource: TypeAlias = sitk.Image | str | PathLike[str]


@dataclass(frozen=True)
class Scan:
    """A 3D image with one value a voxel, what it is for, and what the reader should know about it."""

    image: sitk.Image
    role: str
    path: Path | None = None
    notes: tuple[str, ...] = ()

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
    """Read `source` if it is a path, and check its shape. No voxel is inspected: see `Scan.cleaned`.

    With `allow_slice`, a 2D image becomes a volume of one slice.
    """
    if isinstance(source, sitk.Image):
        scan = Scan(source, role)
    else:
        loaded = load(source)
        scan = Scan(loaded.image, role, loaded.path, tuple(f"{role}: {note}" for note in loaded.notes))
    image = scan.image
    volumes = image.GetNumberOfComponentsPerPixel() * int(np.prod(image.GetSize()[3:]))
    if volumes > 1:
        raise InputError(f"{scan.name} holds {volumes} volumes or channels. Save each as its own 3D image.")
    if image.GetDimension() > 3:
        image = image[(slice(None),) * 3 + (0,) * (image.GetDimension() - 3)]
    if image.GetDimension() == 2:
        image = sitk.JoinSeries([image])
    if min(image.GetSize()) == 1 and not allow_slice:
        raise InputError(f"{scan.name} is a single 2D slice. Give the whole 3D volume.")
    return replace(scan, image=image)
