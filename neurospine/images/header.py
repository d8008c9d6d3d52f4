"""What an image's header says, before any voxel is read."""

from pathlib import Path
from typing import NamedTuple

from neurospine.images.grid import Grid


class Header(NamedTuple):
    """`grid` is as stored. `files` are all that the image is read from; `volumes` counts channels too."""

    grid: Grid
    files: list[Path]
    volumes: int = 1
