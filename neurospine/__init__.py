"""Segment and measure gliomas, aneurysms and vertebrae. Research software, not a medical device.

>>> from neurospine import brain
>>> result = brain.segment("study")
>>> result.save("result")
"""

from neurospine.errors import Cancelled, InputError
from neurospine.version import __version__

__all__ = ["Cancelled", "InputError", "__version__"]
