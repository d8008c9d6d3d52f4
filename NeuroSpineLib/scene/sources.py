"""Where a volume came from, and where the engine found that it belongs."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import slicer
from numpy.typing import ArrayLike

from neurospine.images import Grid
from NeuroSpineLib.scene import folders, volumes
from NeuroSpineLib.scene.dicom import dicom_files

_ALIGNMENT = "NeuroSpineSeg.Alignment"


def file_of(volume: Any, *, alignment_is_recorded: bool) -> Path | None:
    """The file that holds a volume, or one of its DICOM files. None if it has been changed or moved since."""
    moved = ((alignment_is_recorded and _alignment_of(volume)) or volume).GetParentTransformNode()
    storage = volume.GetStorageNode()
    if moved or storage is None or volume.GetModifiedSinceRead():
        return None
    file = next(iter(dicom_files(volume)), Path(storage.GetFullNameFromFileName()))
    return file if file.is_file() else None


def before_alignment(volume: Any) -> Any:
    """A volume's `Voxels` without an earlier run's alignment, so that a result records the whole motion."""
    voxels, alignment = volumes.voxels_of(volume), _alignment_of(volume)
    if alignment is None:
        return voxels
    undo = volumes.matrix_to_world(alignment) @ np.linalg.inv(volumes.matrix_to_world(volume))
    return volumes.Voxels(
        voxels.array, Grid.from_ijk_to_ras(voxels.grid.shape, undo @ voxels.grid.ijk_to_ras)
    )


def show_aligned(volume: Any, motion_ras: ArrayLike) -> None:
    """Move a volume in the world, by a transform of its own under any that it has. Its voxels stay."""
    alignment = _alignment_of(volume)
    to_world = volumes.linear_to_world(alignment or volume)
    if to_world is None or (alignment is None and np.allclose(motion_ras, np.eye(4))):
        return
    if alignment is None:
        alignment = slicer.mrmlScene.AddNewNodeByClass(
            "vtkMRMLLinearTransformNode", f"{volume.GetName()} alignment"
        )
        alignment.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
        volume.SetAndObserveTransformNodeID(alignment.GetID())
        folders.file_beside(alignment, volume)
    motion = np.linalg.inv(to_world) @ np.asarray(motion_ras) @ to_world
    alignment.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(motion))
    alignment.SetAttribute(_ALIGNMENT, json.dumps(motion.tolist()))


def _alignment_of(volume: Any) -> Any:
    """The transform that `show_aligned` made. Once the user has changed it, it is theirs."""
    parent = volume.GetParentTransformNode()
    if not (parent and parent.GetAttribute(_ALIGNMENT) and parent.IsTransformToWorldLinear()):
        return None
    as_made = json.loads(parent.GetAttribute(_ALIGNMENT))
    return parent if np.allclose(slicer.util.arrayFromTransformMatrix(parent), as_made, atol=1e-3) else None
