"""Gliomas on MRI: whole tumour (WT), tumour core (TC) and enhancing tumour (ET)."""

from neurospine.brain.geometry.rano import Diameters
from neurospine.brain.measurements import Lesion, Measurements, measure
from neurospine.brain.phantoms import Phantom, phantom
from neurospine.brain.pipeline import MODELS, segment
from neurospine.brain.regions import REGIONS
from neurospine.brain.result import BrainResult
from neurospine.brain.saved import open_result
from neurospine.brain.sequences import SEQUENCES, recognise_sequence

__all__ = [
    "MODELS",
    "REGIONS",
    "SEQUENCES",
    "BrainResult",
    "Diameters",
    "Lesion",
    "Measurements",
    "Phantom",
    "measure",
    "open_result",
    "phantom",
    "recognise_sequence",
    "segment",
]
