"""What a case's folder holds from an earlier run, and keeping it from passing as current when it is not."""

import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from neurospine.results import read_record
from neurospine.results.folder import DamagedRecord, has_content, is_as_written, set_aside

_UNFINISHED, _OUTDATED = "unfinished", "outdated"
SET_ASIDE = re.compile(rf" \(({_UNFINISHED}|{_OUTDATED}) \d+\)$")


@dataclass(frozen=True)
class Stored:
    """A finished result. It is `edited` if it holds a user's work, and `whole` if no file is lost."""

    record: Mapping[str, Any]
    edited: bool
    whole: bool

    @classmethod
    def find(cls, folder: Path) -> Self | None:
        """None if the folder is free. What is there without a sound record is set aside."""
        try:
            record = read_record(folder)
        except DamagedRecord:  # A power cut can leave one empty or cut short.
            if has_content(folder):
                set_aside(folder, _UNFINISHED)
            return None
        edited = not is_as_written(folder, record) or record["provenance"]["edited"]
        return cls(record, edited, all((folder / name).exists() for name in record["files"]))

    @property
    def fingerprint(self) -> str:
        return self.record["provenance"].get("fingerprint", "")


def withdraw(folder: Path) -> str:
    """Move away the earlier result of a case that has now failed, and say so. Nothing is deleted."""
    if not has_content(folder):
        return ""
    try:
        return f'Its earlier result is kept as "{set_aside(folder, _OUTDATED).name}".'
    except OSError:  # On Windows, one of its files is open.
        return "Its folder holds an earlier result, which is out of date and could not be renamed."


def reinstate(folder: Path) -> None:
    """Undo `withdraw`, so that a drive that was offline for one run costs neither work nor corrections."""
    names = (folder.with_name(f"{folder.name} ({_OUTDATED} {count})") for count in itertools.count(1))
    if not folder.exists() and (withdrawn := list(itertools.takewhile(Path.exists, names))):
        withdrawn[-1].rename(folder)
