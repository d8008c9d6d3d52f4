"""Correct a glioma's outlines by a click or a few strokes.

>>> change = Corrector.of(result).refine(inside=stroke([(30, 12, 8), (44, 20, 8)]))
>>> corrected = change.applied_to(result)
"""

from neurospine.brain.correction.change import Change
from neurospine.brain.correction.corrector import Corrector
from neurospine.brain.correction.lesion import LesionResult, outline_lesion
from neurospine.classic.seeded import AUTOMATIC, stroke

__all__ = ["AUTOMATIC", "Change", "Corrector", "LesionResult", "outline_lesion", "stroke"]
