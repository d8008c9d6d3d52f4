"""Pointing the slice views and the 3D views at something. Without a main window there are none to move."""

from typing import Any

import numpy as np
import slicer
from numpy.typing import ArrayLike

from NeuroSpineLib.scene import volumes


def show_volume(volume: Any) -> None:
    """Put a volume behind the slice views, cut along its own slices, where measurements were taken."""
    slicer.util.setSliceViewerLayers(background=volume)
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        view.SetOrientationToDefault()
        if volumes.linear_to_world(volume) is not None:
            view.RotateToVolumePlane(volume)
    slicer.util.setSliceViewerLayers(fit=True)


def jump_to(point_ras: ArrayLike, *, centred: bool = False) -> None:
    """Move every slice view to the slice through a point, and pan to it if `centred`."""
    slicer.modules.markups.logic().JumpSlicesToLocation(*np.asarray(point_ras, float).tolist(), centred)


def frame_in_3d(
    centre_ras: ArrayLike, radius_mm: float, towards: ArrayLike | None = None, up: ArrayLike | None = None
) -> None:
    """Fit a sphere into the 3D views, looking the same way as before unless `towards` is given."""
    centre = np.asarray(centre_ras, float)
    for node in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
        camera = node.GetCamera()
        direction = np.asarray(camera.GetDirectionOfProjection() if towards is None else towards, float)
        distance_mm = radius_mm / np.sin(np.radians(camera.GetViewAngle() / 2))
        camera.SetPosition(*(centre - distance_mm * direction / np.linalg.norm(direction)))
        camera.SetFocalPoint(*centre)
        camera.SetParallelScale(radius_mm)
        if up is not None:
            camera.SetViewUp(*np.asarray(up, float))
        node.ResetClippingRange()


def open_segment_editor(segmentation: Any, volume: Any, *, overlapping: bool) -> None:
    slicer.util.selectModule("SegmentEditor")
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    editor.setSegmentationNode(segmentation)
    editor.setSourceVolumeNode(volume)
    allow_overlap(editor.mrmlSegmentEditorNode(), overlapping)


def segment_editor_settings() -> Any:
    """None until the Segment Editor has been opened."""
    return slicer.mrmlScene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")


def allow_overlap(settings: Any, overlapping: bool) -> None:
    """By default the editor takes painted voxels out of other segments, which would hollow nested ones."""
    settings.SetOverwriteMode(settings.OverwriteNone if overlapping else settings.OverwriteAllSegments)
