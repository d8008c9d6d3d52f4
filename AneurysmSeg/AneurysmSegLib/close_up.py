"""Pointing the views at one aneurysm."""

from typing import Any

import numpy as np
import slicer

from neurospine.aneurysm import Aneurysm
from neurospine.aneurysm.viewpoints import clear_view, profile_axes
from neurospine.images import Grid, Mask
from NeuroSpineLib.scene import views

_FIELD_DIAMETERS, _MIN_FIELD_MM = 3.5, 20
_PARA_AXIAL = 0


def centre_on(sac: Aneurysm, vessel: Mask) -> None:
    """Zoom in on a sac. The slices keep their directions, and the 3D view looks along the neck."""
    field_mm = max(_MIN_FIELD_MM, _FIELD_DIAMETERS * sac.max_diameter_mm)
    views.jump_to(sac.centre_ras, centred=True)
    for view in _slice_nodes():
        width_mm, height_mm, depth_mm = view.GetFieldOfView()
        zoom = field_mm / min(width_mm, height_mm)
        view.SetFieldOfView(width_mm * zoom, height_mm * zoom, depth_mm)
    right, down = clear_view(sac, vessel.points_ras)
    views.frame_in_3d(sac.centre_ras, field_mm / 2.5, towards=np.cross(right, down), up=-down)


def turn_to_profile(sac: Aneurysm, grid: Grid) -> None:
    """Two views cut the neck at right angles, with the dome upwards. The third lies just above it."""
    if sac.neck is None:
        return
    right, down = profile_axes(sac)
    across = np.cross(right, -down)
    middle = sac.neck.raised(float(sac.neck.heights_mm(sac.centre_ras))).origin_ras
    # In the plane itself, voxels of the sac and of the vessel alternate.
    base = sac.neck.raised(sac.neck.voxel_height_mm(grid) / 2).origin_ras
    cuts = {"Red": (across, right, middle), "Green": (right, -across, middle), "Yellow": (-down, right, base)}
    for view in _slice_nodes():
        if cut := cuts.get(view.GetLayoutName()):
            view.SetSliceToRASByNTP(*np.ravel(cut), _PARA_AXIAL)


def _slice_nodes() -> list[Any]:
    return slicer.util.getNodesByClass("vtkMRMLSliceNode")
