"""Tell which file of a saved result holds a reader's corrections."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from neurospine.errors import InputError
from neurospine.results.folder import LABELS_FILE, SEGMENTATION_FILE, file_checksum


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
