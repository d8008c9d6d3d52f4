"""Directions from which a sac is best seen, each as the RAS unit vectors of a picture's right and down."""

import numpy as np
from numpy.typing import ArrayLike

from neurospine.aneurysm.geometry.neck import Neck
from neurospine.aneurysm.measurements import Aneurysm
from neurospine.aneurysm.structures import MAX_DIAMETER, NECK
from neurospine.images.grid import Floats

_AZIMUTHS = 36
_ELEVATION_RADIANS = 0.3


def profile_axes(sac: Aneurysm) -> Floats:
    """Along the neck's line with the dome upwards, which shows the neck in profile."""
    return _axes(np.subtract(*sac.lines[NECK][::-1]), -_up(sac)) if sac.neck else plane_through(sac)


def plane_through(sac: Aneurysm) -> Floats:
    """The plane of the maximum diameter, with the dome as nearly upwards as that allows."""
    start, end = np.array(sac.lines[MAX_DIAMETER])
    below = (sac.neck.origin_ras if sac.neck else sac.centre_ras - _up(sac)) - (start + end) / 2
    across = np.cross(*_axes(end - start, below))
    return _upright(across, _up(sac))


def clear_view(sac: Aneurysm, vessel_ras: Floats) -> Floats:
    """From just above the neck's plane, where the least vessel hides the sac and its lines look longest."""
    frame = Neck.through(sac.centre_ras, _up(sac)).axes
    azimuths = np.linspace(0, 2 * np.pi, _AZIMUTHS, endpoint=False)
    level = np.column_stack([np.cos(azimuths), np.sin(azimuths)]) @ frame[:2]
    towards_eye = level * np.cos(_ELEVATION_RADIANS) + frame[2] * np.sin(_ELEVATION_RADIANS)
    radius_mm = sac.max_diameter_mm / 2
    offsets = vessel_ras[:: 1 + len(vessel_ras) // 20_000] - sac.centre_ras
    ahead_mm = offsets @ towards_eye.T
    aside_mm2 = (offsets**2).sum(1, keepdims=True) - ahead_mm**2
    hidden = ((ahead_mm > 0) & (ahead_mm < 3 * radius_mm) & (aside_mm2 < 1.3 * radius_mm**2)).sum(0)
    lines = np.diff(list(sac.lines.values()), axis=1)[:, 0]
    foreshortening = ((lines @ towards_eye.T) ** 2 / (lines**2).sum(1, keepdims=True)).mean(0)
    return _upright(-towards_eye[(hidden / max(hidden.max(), 1) + foreshortening).argmin()], frame[2])


def _up(sac: Aneurysm) -> Floats:
    return np.array(sac.neck.normal_ras if sac.neck else (0.0, 0.0, 1.0))


def _upright(away: Floats, up: Floats) -> Floats:
    """The axes for looking along `away`."""
    down = _axes(away, -up)[1]
    return np.array([np.cross(down, away), down])


def _axes(first: ArrayLike, second: ArrayLike) -> Floats:
    """Two vectors made perpendicular and of unit length. If they are parallel, any second one serves."""
    axes, triangle = np.linalg.qr(np.column_stack([first, second]))
    return (axes * np.copysign(1, triangle.diagonal())).T
