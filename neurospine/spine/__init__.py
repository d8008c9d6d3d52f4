"""Vertebrae on CT: outlined, named and measured."""

from neurospine.spine.levels import KINDS, LEVELS, recognise_level
from neurospine.spine.measurements import Measurements, Vertebra, measure
from neurospine.spine.phantoms import Phantom, phantom
from neurospine.spine.pipeline import MODELS, segment
from neurospine.spine.result import SpineResult
from neurospine.spine.saved import open_result

__all__ = [
    "KINDS",
    "LEVELS",
    "MODELS",
    "Measurements",
    "Phantom",
    "SpineResult",
    "Vertebra",
    "measure",
    "open_result",
    "phantom",
    "recognise_level",
    "segment",
]
