"""Positions in the patient, as people write them. They are RAS millimetres, as in Slicer."""

import math
import re

from neurospine.errors import InputError

Point = tuple[float, float, float]

_SEPARATORS_WITH_DECIMAL_COMMAS = r"(?:[\s;|()\[\]]|,(?!\d))+"
_SEPARATORS = r"[\s;|()\[\],]+"


def parse_points(text: str) -> list[Point]:
    """Triples such as "1.5, -2, 30", "(1.5 -2 30); (4 5 6)" or, with decimal commas, "1,5; -2; 30"."""
    plain = text.replace("−", "-").replace("–", "-").lstrip("'")
    # Decimal commas come first: in "1,5; 2,5; 3,5" commas between coordinates would have made triples.
    for separators in _SEPARATORS_WITH_DECIMAL_COMMAS, _SEPARATORS:
        try:
            values = [float(part.replace(",", ".")) for part in re.split(separators, plain) if part]
        except ValueError:
            continue
        if values and len(values) % 3 == 0 and all(map(math.isfinite, values)):
            return list(zip(values[::3], values[1::3], values[2::3], strict=True))
    raise InputError(f"{text!r} is not R, A and S in millimetres. Write a point as 12.5,-3,40.")
