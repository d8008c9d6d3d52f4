"""What size and shape an input may have. Readers check the size before they touch a voxel."""

import math
from collections.abc import Sequence

from neurospine.errors import InputError

MAX_VOXELS = 2**30
"""In one volume: a CT of 512 x 512 x 4096."""

MAX_VALUES = 2**32
"""In all the volumes, channels or layers of one file."""

MAX_FOLDER_FILES = 50_000


def check_size(name: object, size: Sequence[int], components: int = 1) -> None:
    if math.prod(size[:3]) > MAX_VOXELS or math.prod(size) * components > MAX_VALUES:
        sides = " x ".join(map(str, (*size, components) if components > 1 else size))
        raise InputError(
            f"{name} is too large: {sides} voxels, and the limit is {MAX_VOXELS:,} (512 x 512 x 4096). "
            "Crop it, or save it with larger voxels."
        )


def check_one_volume(name: object, size: Sequence[int], volumes: int, *, allow_slice: bool = False) -> None:
    if volumes > 1:
        raise InputError(f"{name} holds {volumes} volumes or channels. Save each as its own 3D image.")
    if min((*size, 1)[:3]) == 1 and not allow_slice:
        raise InputError(f"{name} is a single 2D slice. Give the whole 3D volume.")
