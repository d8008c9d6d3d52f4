"""Paths as users name them, and as ITK can open them."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from neurospine.errors import InputError
from neurospine.images.limits import MAX_FOLDER_FILES


def as_path(typed: str | os.PathLike[str]) -> Path:
    """With "~" as the home folder, which no shell expands in Python or after "--option="."""
    return Path(os.path.expanduser(typed))  # noqa: PTH111  # Path's own raises on a name such as "~scan.nii".


def files_under(folder: Path) -> list[Path]:
    """Every file in a folder and its subfolders that is not hidden, in a fixed order."""
    files: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files += [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
        if len(files) + len(visited) > MAX_FOLDER_FILES:
            raise InputError(f"{folder} holds over {MAX_FOLDER_FILES:,} files. Give the folder of one study.")
    return files


def itk_can_open(path: Path | str) -> bool:
    """ITK's C libraries take Windows paths in the local code page, and others as valid UTF-8."""
    try:
        str(path).encode("ascii" if os.name == "nt" else "utf-8")
    except UnicodeEncodeError:
        return False
    return True


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private, temporary folder that ITK can open, even if the user's name is not ASCII."""
    usual = tempfile.gettempdir()
    system = Path(os.environ["SYSTEMROOT"], "Temp") if os.name == "nt" else "/tmp"
    with tempfile.TemporaryDirectory(dir=usual if itk_can_open(usual) else system) as folder:
        yield Path(folder)


def tail(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        file.seek(-count, os.SEEK_END)
        return file.read()
