"""Remember what was worked out from a mask, so that after an edit only the changed vertebra costs time."""

import functools
import zlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TypeVar

from neurospine.images import Mask

Outcome = TypeVar("Outcome")

_TWO_SPINES = 52


@dataclass(frozen=True)
class _Content:
    summary: Hashable
    mask: Mask = field(hash=False)


def remembered(function: Callable[..., Outcome]) -> Callable[..., Outcome]:
    """Cache a function of a mask and of hashable arguments, by the mask's voxels and place."""

    @functools.lru_cache(_TWO_SPINES)
    def cached(content: _Content, *arguments: Hashable) -> Outcome:
        return function(content.mask, *arguments)

    @functools.wraps(function)
    def recalled(mask: Mask, *arguments: Hashable) -> Outcome:
        return cached(_Content((mask.grid, zlib.crc32(mask.voxels.tobytes())), mask), *arguments)

    return recalled
