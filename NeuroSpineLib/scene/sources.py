"""Where a volume came from, and where the engine found that it belongs."""

from pathlib import Path
from typing import Any

import numpy as np
import slicer
from numpy.typing import ArrayLike

from NeuroSpineLib.dicom_export import dicom_files
from NeuroSpineLib.scene import folders, volumes

_ALIGNMENT = "NeuroSpineSeg.Alignment"


def file_of(volume: Any) -> Path | None:
    """The file that holds a volume, or one of its DICOM files. None if it has been changed or moved since."""
    parent = volume.GetParentTransformNode()
    if parent and parent.GetAttribute(_ALIGNMENT):  # the result records that motion
        parent = parent.GetParentTransformNode()
    storage = volume.GetStorageNode()
    if parent or storage is None or volume.GetModifiedSinceRead():
        return None
    file = next(iter(dicom_files(volume)), Path(storage.GetFullNameFromFileName()))
    return file if file.is_file() else None


def show_aligned(volume: Any, motion_ras: ArrayLike) -> None:
    """Move a volume in the world, by a transform of its own under any that it has. Its voxels stay."""
    to_world = volumes.linear_to_world(volume)
    if to_world is None or np.allclose(motion_ras, np.eye(4)):
        return
    transform = slicer.mrmlScene.AddNewNodeByClass(
        "vtkMRMLLinearTransformNode", f"{volume.GetName()} alignment"
    )
    transform.SetAttribute(_ALIGNMENT, "1")
    motion = np.linalg.inv(to_world) @ np.asarray(motion_ras) @ to_world
    transform.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(motion))
    transform.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    volume.SetAndObserveTransformNodeID(transform.GetID())
    folders.file_beside(transform, volume)
