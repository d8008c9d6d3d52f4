"""A batch's output folder: one batch at a time, and nothing of the user's in it is lost."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from neurospine.errors import InputError
from neurospine.results import check_destination
from neurospine.results.folder import file_checksum, locked, remove_partial_results, set_aside

_STATE_FOLDER = ".neurospine-batch"


@dataclass(frozen=True)
class Output:
    folder: Path

    @classmethod
    @contextlib.contextmanager
    def claimed(cls, folder: Path, command: str) -> Iterator[Self]:
        """A new or empty folder, or one that the same command wrote earlier, locked until the block ends."""
        folder = folder.expanduser().resolve()
        lock = folder / _STATE_FOLDER / command / "lock"
        if not lock.parent.is_dir():
            check_destination(
                folder, advice=f"Choose a new or empty folder, or that of an earlier `{command}`."
            )
        with locked(lock, folder):
            try:
                yield cls(folder)
            finally:
                remove_partial_results(folder)

    def write(self, name: str, text: str) -> None:
        """Replace a file of the summary at once, or remove it for no text. An edited one is renamed."""
        path, state = self.folder / name, self.folder / _STATE_FOLDER
        content, known = text.encode("utf-8", "replace"), state / f"{name}.sha256"
        try:
            current = file_checksum(path) if path.exists() else ""
            if current and current not in (known.read_text() if known.exists() else ""):
                set_aside(path, "edited")
            # Both checksums, since a kill may come before the file is replaced.
            known.write_text(f"{current} {hashlib.sha256(content).hexdigest()}")
            if content:
                (state / name).write_bytes(content)
                (state / name).replace(path)
            else:
                path.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(
                f"{path} could not be written: {error.strerror}. Close it or free some space, and run again."
            ) from error


def is_output(path: Path) -> bool:
    return os.path.isdir(path / _STATE_FOLDER)  # noqa: PTH112  # Path.is_dir raises where access is denied.
