"""Reopen a saved result, with a reader's corrections."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from neurospine.errors import InputError
from neurospine.results.folder import LABELS_FILE, RECORD_FILE, SEGMENTATION_FILE, file_checksum, read_record
from neurospine.results.provenance import Provenance


@dataclass(frozen=True)
class Saved:
    """`outlines` is the file that holds them now, and `saved_over` whether it has changed since the run."""

    record: Mapping[str, Any]
    outlines: Path
    saved_over: bool
    provenance: Provenance
    run_notes: tuple[str, ...]


@contextlib.contextmanager
def reading_result(folder: str | PathLike[str], task: str) -> Iterator[Saved]:
    """A task's result folder. Inside the block, a key that its record lacks is reported as damage."""
    folder = Path(folder).expanduser()
    record = read_record(folder)
    if record.get("task") != task:
        raise InputError(f"{folder} is a result of `{record.get('task')}`. Give one of `neurospine {task}`.")
    try:
        outlines, saved_over = current_outlines(folder, record)
        provenance = Provenance(**record["provenance"])
        provenance = replace(provenance, edited=provenance.edited or saved_over)
        yield Saved(record, outlines, saved_over, provenance, tuple(record["run_notes"]))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{folder / RECORD_FILE} is damaged. Segment the scan again.") from error


def current_outlines(folder: Path, record: Mapping[str, Any]) -> tuple[Path, bool]:
    """The file with the result's outlines as they are now, and whether it was saved over since the run."""
    stored = [folder / name for name in (SEGMENTATION_FILE, LABELS_FILE) if (folder / name).exists()]
    if not stored:
        raise InputError(f"{folder} has lost its {SEGMENTATION_FILE}. Segment the study again.")
    changed = [path for path in stored if file_checksum(path) != record["files"][path.name]]
    if len(changed) > 1:
        raise InputError(
            f"{changed[0]} and {changed[1].name} were both edited. Remove the one that is wrong."
        )
    return (changed or stored)[0], bool(changed)
