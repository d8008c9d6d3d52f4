"""Positions in the patient, as people write or save them. They are RAS millimetres, as in Slicer."""

import csv
import json
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from neurospine.errors import InputError

Point = tuple[float, float, float]

_SEPARATORS_WITH_DECIMAL_COMMAS = r"(?:[\s;|()\[\]]|,(?!\d))+"
_SEPARATORS = r"[\s;|()\[\],]+"
_BETWEEN_POINTS = r"[\n;|()\[\]]+", r"\s+"
_NUMBER = r"\s*(\d+(?:[.,]\d+)?)\s*(?:mm)?"
_LETTERED = re.compile(r"[\s,;]*".join(f"([{pair}]){_NUMBER}" for pair in ("rl", "ap", "si")), re.IGNORECASE)
_FCSV_STATUS_COLUMN, _FCSV_DEFINED = 14, "2"


def parse_points(text: str) -> list[Point]:
    """Triples such as "1.5, -2, 30", "(1.5 -2 30); (4 5 6)" or, with decimal commas, "1,5; -2; 30".

    Slicer's data probe, like our reports, writes "R 1.5, P 2, S 30", and that is read too.
    """
    plain = _LETTERED.sub(_signed, text).replace("−", "-").replace("–", "-").lstrip("'")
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


def _signed(point: re.Match[str]) -> str:
    pairs = zip(point.groups()[::2], point.groups()[1::2], strict=True)
    signed = ("-" * (letter in "LPIlpi") + str(float(size.replace(",", "."))) for letter, size in pairs)
    return f"({' '.join(signed)})"


def _parts(text: str, separators: str) -> list[str]:
    return [part for part in re.split(separators, text) if part.strip(", ")]


def is_point_list(path: Path) -> bool:
    return path.suffix.lower() in (".json", ".fcsv")


def read_points(path: Path) -> list[Point]:
    """The points of a list that Slicer saved, or `seed_ras`, one point or several, of another JSON file."""
    try:
        content = path.read_bytes()
        written = _in_fcsv(content) if path.suffix.lower() == ".fcsv" else _in_json(json.loads(content))
        return parse_points(json.dumps(written)) if written else []
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check the path.") from error
    except (OSError, ValueError, KeyError, TypeError, AttributeError, csv.Error) as error:
        raise InputError(f"{path} is not a readable list of points. Save them from Slicer again.") from error


def _in_json(document: Any) -> Any:
    return [
        _as_ras(point["position"], markups.get("coordinateSystem", "LPS") == "LPS")
        for markups in document.get("markups", [])
        if markups["type"] == "Fiducial"
        for point in markups["controlPoints"]
        if point.get("positionStatus", "defined") == "defined"
    ] or document.get("seed_ras")


def _in_fcsv(content: bytes) -> list[Point]:
    """Older files number the systems, with 0 for RAS."""
    text = content.decode("utf-8-sig", "replace")
    (system,) = re.findall(r"^# CoordinateSystem = (RAS|LPS|0|1)\b", text, re.MULTILINE)
    rows = csv.reader(line for line in text.splitlines() if line.strip() and not line.startswith("#"))
    return [
        _as_ras(row[1:4], system in ("LPS", "1"))
        for row in rows
        if row[_FCSV_STATUS_COLUMN:][:1] in ([], [""], [_FCSV_DEFINED])
    ]


def _as_ras(position: Iterable[float | str], is_lps: bool) -> Point:
    x, y, z = map(float, position)
    return (-x, -y, z) if is_lps else (x, y, z)
