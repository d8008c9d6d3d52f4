"""Change in a glioma between two dates.

>>> from neurospine.brain import followup
>>> comparison = followup.compare("march-result", "june-study")
>>> comparison.save("change")
"""

from neurospine.brain.followup.changes import Change, Changes
from neurospine.brain.followup.pipeline import compare
from neurospine.brain.followup.result import Comparison

__all__ = ["Change", "Changes", "Comparison", "compare"]
