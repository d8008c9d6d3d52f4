"""A call as files. Large arrays are stored raw and mapped, so that a scan is copied only once each way."""

import mmap
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

from neurospine.parallel import in_threads

_CALL = "call"
_LARGE_BYTES = 2**20


def write_request(call: Callable[..., Any], folder: Path) -> None:
    large: list[memoryview] = []

    def stays_in_pickle(buffer: pickle.PickleBuffer) -> bool:
        if is_large := buffer.raw().nbytes >= _LARGE_BYTES:
            large.append(buffer.raw())
        return not is_large

    (folder / _CALL).write_bytes(pickle.dumps(call, protocol=5, buffer_callback=stays_in_pickle))
    in_threads(lambda number: (folder / f"{number:06}.array").write_bytes(large[number]), range(len(large)))


def read_request(folder: Path) -> Callable[..., Any]:
    return pickle.loads((folder / _CALL).read_bytes(), buffers=map(_mapped, sorted(folder.glob("*.array"))))


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
