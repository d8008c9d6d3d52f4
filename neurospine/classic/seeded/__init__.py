"""Outline a lesion from a click, strokes or a box, by any of the classical methods."""

from neurospine.classic.seeded.interface import outline
from neurospine.classic.seeded.methods import AUTOMATIC, METHODS, Method, find_method
from neurospine.classic.seeded.patch import Patch
from neurospine.classic.seeded.seeds import Seeds, stroke

__all__ = ["AUTOMATIC", "METHODS", "Method", "Patch", "Seeds", "find_method", "outline", "stroke"]
