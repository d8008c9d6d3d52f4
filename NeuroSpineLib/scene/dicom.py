"""What Slicer's DICOM module knows about a volume that it has loaded."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import slicer

from neurospine.errors import InputError
from neurospine.results.dicom import SourceSeries
from NeuroSpineLib.scene import volumes

_INSTANCE_UIDS = "DICOM.instanceUIDs"
_ACQUISITION_TRANSFORM = " acquisition transform"
"""In the name of the warp by which Slicer puts tilted or uneven slices where they were scanned."""


def is_from_database(volume: Any) -> bool:
    return bool(volume and volume.GetAttribute(_INSTANCE_UIDS))


def check_modality(volume: Any, allowed: Sequence[str]) -> None:
    """Refuse a volume that the DICOM module has filed as another kind of scan."""
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    item = tree.GetItemByDataNode(volume)
    modality = item and tree.GetItemAttribute(item, "DICOM.Modality")
    if allowed and modality and modality not in allowed:
        raise InputError(f"{volume.GetName()} is {modality}, not {allowed[0]}. Choose another volume.")


def source_series(volume: Any) -> SourceSeries:
    """The series that a DICOM export refers to."""
    if not is_from_database(volume):
        raise InputError(
            f"{volume.GetName()} was not loaded through the DICOM module, so there is no series to refer to. "
            "Load it there, or export without DICOM."
        )
    if not (files := dicom_files(volume)):
        raise InputError(
            f"The files of {volume.GetName()} are not all in the DICOM database. Import the series again."
        )
    return SourceSeries(files, _scanner_to_world(volume))


def dicom_files(volume: Any) -> list[Path]:
    """The files that a volume was loaded from, or none unless the database still has them all."""
    database = getattr(slicer, "dicomDatabase", None)  # The DICOM module sets it.
    if not (database and database.isOpen):
        return []
    uids = dict.fromkeys((volume.GetAttribute(_INSTANCE_UIDS) or "").split())
    files = [Path(database.fileForInstance(uid)) for uid in uids]
    return files if all(file.is_file() for file in files) else []


def _scanner_to_world(volume: Any) -> volumes.Matrix:
    parent = volume.GetParentTransformNode()
    regularised = parent is not None and _ACQUISITION_TRANSFORM in parent.GetName()
    to_world = volumes.linear_to_world(parent if regularised else volume)
    if to_world is None or not np.allclose(to_world[:3, :3].T @ to_world[:3, :3], np.eye(3), atol=1e-3):
        raise InputError(
            f"{volume.GetName()} is under a transform that scales or warps it, so the measurements are not "
            "those of its DICOM series. Remove the transform, or export without DICOM."
        )
    return to_world
