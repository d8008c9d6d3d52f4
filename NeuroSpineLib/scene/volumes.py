"""Volume nodes as the engine's images, where they are in the world, and back."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import SimpleITK as sitk
import slicer
import vtk
from numpy.typing import ArrayLike, NDArray
from vtk.util.numpy_support import vtk_to_numpy

from neurospine.errors import InputError
from neurospine.images import Box, Grid
from neurospine.images.boxes import box_between, is_empty

Matrix = NDArray[np.float64]

_LABEL_WORD = re.compile(r"(?i)(?<![a-z])(seg|segmentation|labels?|mask|msk|truth)(?![a-z])")


@dataclass(frozen=True)
class Voxels:
    """A view of a node's voxels, valid until the node changes. It arrives in the worker as an image."""

    array: NDArray[np.generic]
    grid: Grid

    def around(self, points_ras: ArrayLike, margin_mm: float) -> "Voxels":
        """Only the box around some points."""
        box = self.grid.box_around(points_ras, margin_mm)
        if is_empty(box):
            raise InputError("The point lies outside the scan. Place it inside.")
        return Voxels(self.array[box], self.grid.cropped(box))

    def image(self) -> sitk.Image:
        return self.grid.image(self.array)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.grid.image, (self.array,)


_resampled: dict[tuple[str, str], Voxels] = {}
"""Warped volumes, by their IDs and states."""


def voxels_of(volume: Any) -> Any:
    """A volume as `Voxels`, under its parent transform. Pass it wherever the engine takes an image."""
    if not isinstance(volume, slicer.vtkMRMLScalarVolumeNode):
        raise InputError(
            f"A volume node is needed, not a {type(volume).__name__}. Find it with getNode(name)."
        )
    if volume.GetImageData() is None or volume.GetImageData().GetNumberOfPoints() == 0:
        raise InputError(f"{volume.GetName()} holds no image. Choose another volume.")
    to_world = linear_to_world(volume)
    if to_world is None:
        return _warped(volume)
    array = slicer.util.arrayFromVolume(volume)
    return Voxels(array, Grid.from_ijk_to_ras(array.shape[:3], to_world @ _matrix(volume.GetIJKToRASMatrix)))


def scans_in_scene() -> list[Any]:
    """The scalar volumes, oldest first, without those whose names say that they hold labels."""
    return [
        volume
        for volume in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
        if volume.GetClassName() == "vtkMRMLScalarVolumeNode"
        and not volume.GetHideFromEditors()
        and not _LABEL_WORD.search(volume.GetName())
    ]


def add_volume(image: sitk.Image, name: str) -> Any:
    array, ijk_to_ras = sitk.GetArrayViewFromImage(image), Grid.of(image).ijk_to_ras
    return slicer.util.addVolumeFromArray(array, ijk_to_ras, slicer.mrmlScene.GenerateUniqueName(name))


def linear_to_world(node: Any) -> Matrix | None:
    """The matrix from a node's own frame to the world's, or None if its transform warps."""
    parent = node.GetParentTransformNode()
    if parent is None:
        return np.eye(4)
    return _matrix(parent.GetMatrixTransformToWorld) if parent.IsTransformToWorldLinear() else None


def matrix_to_world(node: Any) -> Matrix:
    """Like `linear_to_world`, but a warp is refused."""
    to_world = linear_to_world(node)
    if to_world is None:
        raise InputError(
            f"{node.GetName()} is under a warping transform. Harden it in the Data module first."
        )
    return to_world


def extent_as_box(image: Any) -> Box:
    extent = np.reshape(image.GetExtent(), (3, 2))[::-1]
    return box_between(extent[:, 0], extent[:, 1] + 1)


def box_as_extent(box: Box) -> list[int]:
    return [end for side in box[::-1] for end in (side.start, side.stop - 1)]


def grid_of_oriented(image: Any, to_world: Matrix) -> Grid:
    """The grid of a vtkOrientedImageData, whose indices need not start at zero."""
    whole = Grid.from_ijk_to_ras((1, 1, 1), to_world @ _matrix(image.GetImageToWorldMatrix))
    return whole.cropped(extent_as_box(image))


def array_of_oriented(image: Any) -> NDArray[np.generic]:
    return vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])


def _matrix(getter: Any) -> Matrix:
    matrix = vtk.vtkMatrix4x4()
    getter(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def _warped(volume: Any) -> Voxels:
    """Remembered, as it takes seconds and every edit needs it. Slicer warps any tilted or uneven series."""
    for node_id, state in list(_resampled):
        if not (node := slicer.mrmlScene.GetNodeByID(node_id)) or _state(node) != state:
            del _resampled[node_id, state]
    key = volume.GetID(), _state(volume)
    if key not in _resampled:
        _resampled[key] = _resample(volume)
    return _resampled[key]


def _state(volume: Any) -> str:
    """Changes with the voxels, their geometry or any transform above them, but not with the display."""
    image, parent = volume.GetImageData(), volume.GetParentTransformNode()
    state = [image and image.GetMTime(), _matrix(volume.GetIJKToRASMatrix).tolist()]
    while parent:
        state.append((parent.GetID(), parent.GetTransformToWorldMTime()))
        parent = parent.GetParentTransformNode()
    return repr(state)


def _resample(volume: Any) -> Voxels:
    image = slicer.vtkOrientedImageData()
    image.ShallowCopy(volume.GetImageData())
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(_matrix(volume.GetIJKToRASMatrix)))
    warp = vtk.vtkGeneralTransform()
    volume.GetParentTransformNode().GetTransformToWorld(warp)
    interpolate = not volume.IsA("vtkMRMLLabelMapVolumeNode")
    background = [volume.GetImageBackgroundScalarComponentAsDouble(0) if interpolate else 0.0] * 4
    slicer.vtkOrientedImageDataResample.TransformOrientedImage(
        image, warp, False, True, interpolate, background
    )
    return Voxels(array_of_oriented(image), grid_of_oriented(image, np.eye(4)))
