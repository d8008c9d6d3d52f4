"""Export a result as DICOM, for a volume that was loaded through Slicer's DICOM database."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import qt
import slicer

from neurospine.errors import InputError
from neurospine.results.dicom import HIGHDICOM, SourceSeries
from NeuroSpineLib import background
from NeuroSpineLib.scene import volumes
from NeuroSpineLib.scene.result_nodes import ResultNodes

_INSTANCE_UIDS = "DICOM.instanceUIDs"
_ACQUISITION_TRANSFORM = " acquisition transform"
"""In the name of the warp by which Slicer puts tilted or uneven slices where they were scanned."""


class DicomChoice:
    """A check box that is on offer while the result's scan is from DICOM."""

    def __init__(self, form: Any) -> None:
        self.box = qt.QCheckBox("Export DICOM SEG and SR too (these name the patient)")
        form.addRow(self.box)

    def offer_for(self, segmentation: Any) -> None:
        volume = ResultNodes(segmentation).volume() if segmentation else None
        self.box.enabled = bool(volume and volume.GetAttribute(_INSTANCE_UIDS))
        self.box.checked = self.box.checked and self.box.enabled
        self.box.toolTip = (
            "For the archive: they refer to the scan's own series."
            if self.box.enabled
            else "This needs a scan that was loaded through the DICOM module."
        )


def with_dicom(save: Callable[..., Path], volume: Any) -> Callable[..., Path]:
    """A call of `Result.save`, made to write DICOM as well. Offers to install highdicom if it is missing."""
    if not volume.GetAttribute(_INSTANCE_UIDS):
        raise InputError(
            f"{volume.GetName()} was not loaded through the DICOM module, so there is no series to refer to. "
            "Load it there, or export without DICOM."
        )
    if not (files := dicom_files(volume)):
        raise InputError(
            f"The files of {volume.GetName()} are not all in the DICOM database. Import the series again."
        )
    return background.needing(
        [HIGHDICOM], partial(save, dicom=SourceSeries(files, _scanner_to_world(volume)))
    )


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
