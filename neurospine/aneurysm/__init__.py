"""Aneurysms on angiograms: from one click in each sac to its outline, neck and measurements."""

from neurospine.aneurysm.geometry.neck import Neck
from neurospine.aneurysm.measurements import Aneurysm, Measurements, measure
from neurospine.aneurysm.phantoms import Phantom, phantom
from neurospine.aneurysm.pipeline import MODELS, segment
from neurospine.aneurysm.result import AneurysmResult
from neurospine.aneurysm.saved import open_result

__all__ = [
    "MODELS",
    "Aneurysm",
    "AneurysmResult",
    "Measurements",
    "Neck",
    "Phantom",
    "measure",
    "open_result",
    "phantom",
    "segment",
]
