"""Vertebrae on CT: outlined, named and measured."""

from neurospine.spine.levels import KINDS, LEVELS, recognise_level
from neurospine.spine.measurements import Measurements, Vertebra, measure
from neurospine.spine.phantoms import Phantom, phantom
from neurospine.spine.pipeline import MODELS, segment
from neurospine.spine.result import SpineResult

__all__ = [
    "KINDS",
    "LEVELS",
    "MODELS",
    "Measurements",
    "Phantom",
    "SpineResult",
    "Vertebra",
    "measure",
    "phantom",
    "recognise_level",
    "segment",
]
