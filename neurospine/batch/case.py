"""One case of a cohort, as its folder or its row describes it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from neurospine.errors import InputError
from neurospine.images import Point

MAX_CASES = 100_000
IMAGE = "image"
"""The key of a case's scan, or of its study's folder."""

_RESERVED_NAME = re.compile(
    r"con|prn|aux|nul|com\d|lpt\d|(summary|statistics)\.csv|index\.html", re.IGNORECASE
)


@dataclass(frozen=True)
class Case:
    """`inputs` has `IMAGE`, or sequences by their keys, or both. `fault` says why it cannot run at all."""

    name: str
    inputs: Mapping[str, Path] = field(default_factory=dict)
    seeds_ras: tuple[Point, ...] = ()
    reference: Path | None = None
    group: str = ""
    fault: str = ""

    @property
    def folder_name(self) -> str:
        """The name, made safe as one folder's on any system."""
        safe = re.sub(r'[\x00-\x1f<>:"/\\|?*]|^\.|[. ]$', "_", self.name)
        return f"{safe}_" if _RESERVED_NAME.fullmatch(safe) else safe


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts "case 2" before "case 10"."""
    return [
        int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name.casefold()))
    ]


def distinct(cases: Iterable[Case], source: Path) -> list[Case]:
    """The cases, if there are any and no two would share a result folder."""
    cases = list(cases)
    if not 0 < len(cases) <= MAX_CASES:
        raise InputError(f"{source} has {len(cases)} cases. A batch takes from 1 to {MAX_CASES:,}.")
    counts = Counter(case.folder_name.casefold() for case in cases)
    if repeated := next((case for case in cases if counts[case.folder_name.casefold()] > 1), None):
        raise InputError(f"{source} has several cases named {repeated.name}. Give each its own name.")
    return cases
