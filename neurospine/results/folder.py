"""The result folder: it appears whole or not at all, and replaces nothing unasked."""

import contextlib
import hashlib
import itertools
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from neurospine.errors import InputError
from neurospine.parallel import in_threads

RESULT_FORMAT = 1
SEGMENTATION_FILE = "segmentation.seg.nrrd"
LABELS_FILE = "labels.nii.gz"
REPORT_FILE = "report.html"
RECORD_FILE = "measurements.json"
"""Always the last file to appear, so a folder that has it is finished."""

Writer = Callable[[Path], object]

_STAGING_PREFIX = ".neurospine-partial-"
_FILE_MANAGER_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


class DamagedRecord(InputError):
    """A folder has no record, or one that is not whole."""


def check_destination(
    folder: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    advice: str = "Choose a new or empty folder, or ask to overwrite.",
) -> None:
    """Refuse a folder that a result cannot go to. Call this before the long work."""
    folder = Path(folder).expanduser()
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"{existing} is a file, not a folder. Choose another output folder.")
    if not os.access(existing, os.W_OK):
        raise InputError(f"You may not write to {existing}. Choose another output folder.")
    if not overwrite and has_content(folder):
        raise InputError(f"{folder} is not empty. {advice}")


def write_folder(
    folder: Path, writers: Mapping[str, Writer], record: Mapping[str, Any], *, overwrite: bool = False
) -> None:
    """Write each named file, then the record, which lists their checksums so that edits can be told."""
    try:
        with _staged(folder, overwrite) as staging:
            in_threads(lambda name: writers[name](staging / name), writers)
            files = {name: file_checksum(staging / name) for name in writers}
            document = _rounded({"format": RESULT_FORMAT, **record, "files": files})
            document["checksum"] = _record_checksum(document)
            text = json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False)
            (staging / RECORD_FILE).write_text(text + "\n", "utf-8", "backslashreplace")
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{folder} could not be written: {cause}. Free space or choose another.") from error


def read_record(folder: Path) -> dict[str, Any]:
    """The contents of a finished result's `measurements.json`."""
    try:
        record = json.loads((folder / RECORD_FILE).read_bytes())
        newer = record["format"] > RESULT_FORMAT
    except PermissionError as error:
        raise InputError(f"You may not read {folder / RECORD_FILE}. Ask for access, or copy it.") from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DamagedRecord(
            f"{folder} holds no finished result: its {RECORD_FILE} is missing or damaged."
        ) from error
    if newer:
        raise InputError(f"The result in {folder} is from a newer release. Update neurospine.")
    return record


def is_folder_of_cases(path: Path) -> bool:
    """A folder that is not itself one result."""
    return path.is_dir() and not (path / RECORD_FILE).exists()


def is_as_written(folder: Path, record: Mapping[str, Any]) -> bool:
    """Whether nobody has changed the record, or any of the result's files that are still there."""
    return record.get("checksum") == _record_checksum(record) and all(
        file_checksum(folder / name) == checksum
        for name, checksum in record["files"].items()
        if (folder / name).exists()
    )


def has_content(folder: Path) -> bool:
    return folder.is_dir() and any(
        not path.name.startswith(_STAGING_PREFIX) and path.name not in _FILE_MANAGER_LITTER
        for path in folder.iterdir()
    )


def remove_partial_results(parent: Path) -> None:
    """Clear what killed processes left while writing results into `parent`'s subfolders."""
    for staging in [*parent.glob(f"{_STAGING_PREFIX}*"), *parent.glob(f"*/{_STAGING_PREFIX}*")]:
        shutil.rmtree(staging, ignore_errors=True)


def set_aside(path: Path, why: str) -> Path:
    """Rename a file or folder that may hold a user's work, to make way. A file keeps all its suffixes."""
    name, dot, suffixes = (path.name, "", "") if path.is_dir() else path.name.partition(".")
    names = (path.with_name(f"{name} ({why} {count}){dot}{suffixes}") for count in itertools.count(1))
    return path.rename(next(each for each in names if not each.exists()))


@contextlib.contextmanager
def locked(lock: Path, folder: Path) -> Iterator[None]:
    """Keep other long runs out of a folder until the block ends, or this process does."""
    from filelock import FileLock, Timeout  # It comes with torch, which a fresh Slicer lacks.

    lock.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(lock, timeout=0):
            yield
    except Timeout as error:
        raise InputError(f"Another run is writing to {folder}. Wait for it, or choose another.") from error


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextlib.contextmanager
def _staged(folder: Path, overwrite: bool) -> Iterator[Path]:
    """A hidden folder on the same disk, whose files take their places if the block succeeds."""
    check_destination(folder, overwrite=overwrite)
    staging = (folder if folder.exists() else folder.parent) / f"{_STAGING_PREFIX}{uuid.uuid4().hex[:8]}"
    staging.mkdir(parents=True)
    try:
        yield staging
        check_destination(folder, overwrite=overwrite)  # Someone else may have written there meanwhile.
        if folder.exists():
            _move_files(staging, folder)
        else:
            staging.rename(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _move_files(staging: Path, folder: Path) -> None:
    """Keep an existing folder, which may be a mount or a working directory, and the user's work in it."""
    earlier: dict[str, Any] = {}
    with contextlib.suppress(InputError):
        earlier = read_record(folder)
    files = earlier.get("files", {})
    in_the_way = [path for path in folder.iterdir() if path.name in files or (staging / path.name).is_file()]
    # An export from Slicer is as it was written, and yet holds a reader's work.
    corrected = _is_corrected(earlier) and not _is_corrected(read_record(staging))
    for path in sorted(in_the_way, key=lambda path: path.name != RECORD_FILE):
        if path.name == RECORD_FILE:
            as_written = earlier.get("checksum") == _record_checksum(earlier)
        else:
            as_written = path.is_file() and file_checksum(path) == files.get(path.name)
        if as_written and not corrected:
            path.unlink()
        else:
            set_aside(path, "edited" if earlier else "earlier")
    for path in sorted(staging.iterdir(), key=lambda path: path.name == RECORD_FILE):
        path.replace(folder / path.name)


def _is_corrected(record: Mapping[str, Any]) -> bool:
    return bool(record.get("provenance", {}).get("edited"))


def _record_checksum(record: Mapping[str, Any]) -> str:
    content = {key: value for key, value in record.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _rounded(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
    return round(value, 4) if isinstance(value, float) else value
