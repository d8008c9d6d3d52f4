"""The real scans that tests and benchmarks read. They are not part of the repository: see docs/testing.md."""

import functools
import io
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

from neurospine.images import Grid, write_image

REPOSITORY = Path(__file__).parents[1]
DATA = Path(os.environ.get("NEUROSPINE_DATA", REPOSITORY.parent / "shared" / "data"))
SEQUENCES = "t1", "t1c", "t2", "flair"


def data_path(relative):
    """A file or folder of the data set. Without it a test is skipped, or in CI fails."""
    path = DATA / relative
    if not path.exists():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"{relative} is not in the data folder; set NEUROSPINE_DATA")
    return path


def brain_names(group):
    """The studies of "validation", "tumour-free", "heads", "scanner-like" and so on."""
    return sorted(path.stem for path in data_path(f"brain/{group}").glob("*.npz"))


@functools.lru_cache(maxsize=4)
def brain_pack(group, name):
    """Every image of a packed study, by name: its sequences, and any of "labels", "brain" and "NAME-mask"."""
    images = {}
    with np.load(data_path(f"brain/{group}/{name}.npz")) as pack:
        for key in [key.removesuffix(".affine") for key in pack if key.endswith(".affine")]:
            voxels = pack[key] if key in pack else _decoded(pack, key)
            images[key] = Grid.from_ijk_to_ras(voxels.shape, pack[f"{key}.affine"]).image(voxels)
    return images


def sequences_of(images):
    return {name: images[name] for name in SEQUENCES if name in images}


def write_images(images, folder, suffix=".nii.gz"):
    """Write each named image into a folder, and return the paths by name."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = {name: folder / f"{name}{suffix}" for name in images}
    for name, path in paths.items():
        write_image(images[name], path)
    return paths


def _decoded(pack, sequence):
    """A sequence is stored as 8-bit AVIF frames. In a stripped study, zero means outside the brain."""
    frames = ImageSequence.Iterator(Image.open(io.BytesIO(pack[f"{sequence}.avif"].tobytes())))
    levels = np.stack([np.asarray(frame.convert("L")) for frame in frames])
    if "brain" in pack:
        levels = np.where(pack["brain"], levels.clip(1), 0)
    return levels * np.float32(pack[f"{sequence}.top"] / 255)
