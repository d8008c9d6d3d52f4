"""Positions in the patient, as people write or save them. They are RAS millimetres, as in Slicer."""

import json
import math
import re
from pathlib import Path

from neurospine.errors import InputError

Point = tuple[float, float, float]

_SEPARATORS_WITH_DECIMAL_COMMAS = r"(?:[\s;|()\[\]]|,(?!\d))+"
_SEPARATORS = r"[\s;|()\[\],]+"
_BETWEEN_POINTS = r"[\n;|()\[\]]+", r"\s+"


def parse_points(text: str) -> list[Point]:
    """Triples such as "1.5, -2, 30", "(1.5 -2 30); (4 5 6)" or, with decimal commas, "1,5; -2; 30"."""
    plain = text.replace("−", "-").replace("–", "-").lstrip("'")
    # "1,5; 2,5; 3,5" and "1,2,-3; 4,5,-6; 7,8,-9" make triples either way, so their grouping decides.
    has_plain_commas = "." in plain or any(
        all(len(_parts(group, _SEPARATORS)) == 3 for group in _parts(plain, between))
        for between in _BETWEEN_POINTS
    )
    for separators in [*[_SEPARATORS_WITH_DECIMAL_COMMAS] * (not has_plain_commas), _SEPARATORS]:
        try:
            values = [float(part.replace(",", ".")) for part in _parts(plain, separators)]
        except ValueError:
            continue
        if values and len(values) % 3 == 0 and all(map(math.isfinite, values)):
            return list(zip(values[::3], values[1::3], values[2::3], strict=True))
    raise InputError(f"{text!r} is not R, A and S in millimetres. Write a point as 12.5,-3,40.")


def _parts(text: str, separators: str) -> list[str]:
    return [part for part in re.split(separators, text) if part.strip(", ")]


def read_points(path: Path) -> list[Point]:
    """The points of a list that Slicer saved, or `seed_ras`, one point or several, of another JSON file."""
    try:
        document = json.loads(path.read_bytes())
        points = [
            [-x, -y, z] if markups.get("coordinateSystem", "LPS") == "LPS" else [x, y, z]
            for markups in document.get("markups", [])
            if markups["type"] == "Fiducial"
            for point in markups["controlPoints"]
            if point.get("positionStatus", "defined") == "defined"
            for x, y, z in [point["position"]]
        ]
        written = points or document.get("seed_ras")
        return parse_points(json.dumps(written)) if written else []
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a readable list of points. Save them from Slicer again.") from error
