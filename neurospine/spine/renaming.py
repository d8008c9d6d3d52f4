"""Renumber all vertebrae from one that the reader names."""

from collections.abc import Mapping, Sequence

import numpy as np

from neurospine.errors import InputError
from neurospine.images import Mask, as_point, format_point
from neurospine.images.boxes import box_start
from neurospine.spine.levels import (
    C1,
    L5,
    L6,
    LEVELS,
    SACRUM,
    SACRUM_NAME,
    check_level,
    name_of,
    recognise_level,
    value_of,
)

Pointer = str | Sequence[float]
"""A vertebra: its present name, "top" or "bottom" for the first or last in the scan, or a RAS point on it."""

_ENDS = {"top": 0, "bottom": -1}
_REACH_MM = 5.0


def check_naming(pointer: Pointer, level: str) -> tuple[Pointer, str]:
    """Both in their standard spelling. This needs no scan, so it can come before the long work."""
    if isinstance(pointer, str):
        end = pointer.strip().lower()
        if name := end if end in _ENDS else recognise_level(pointer):
            return name, check_level(level)
    elif np.shape(pointer) == (3,) and np.isfinite(pointer).all():
        return as_point(pointer), check_level(level)
    raise InputError(f"{pointer!r} is no vertebra. Give its present level, top, bottom or a point R,A,S.")


def new_names(masks: Mapping[str, Mask], pointer: Pointer, level: str) -> dict[str, str]:
    """Each bone's new name. `masks` come from the head down."""
    pointer, level = check_naming(pointer, level)
    bones = {name: mask for name, mask in masks.items() if name in LEVELS}
    if not bones:
        raise InputError("This result has no vertebrae to name. Segment a spine with the prior on.")
    return renamed(list(bones), pointed_at(bones, pointer), level)


def renamed(names: list[str], chosen: str, level: str) -> dict[str, str]:
    """Each bone's new name, when `chosen` becomes `level` and the others keep their places around it.

    The sacrum stays the sacrum unless it is the one chosen. Naming a vertebra Sacrum joins it, and any
    below it, to the sacrum.
    """
    vertebrae = [name for name in names if name != SACRUM_NAME]
    if chosen == level:
        return {name: name for name in names}
    places = {name: value_of(name) for name in vertebrae}
    if chosen == SACRUM_NAME:
        places[chosen] = max(places.values(), default=0) + 1
    if level == SACRUM_NAME:
        shift = L5 + 1 - places[chosen]
        places = {name: place for name, place in places.items() if place < places[chosen]}
    else:
        shift = value_of(level) - places[chosen]
    for name, place in places.items():
        if not C1 <= place + shift <= L6:
            where = "above C1" if place + shift < C1 else "below L6"
            raise InputError(
                f"If {chosen} were {level}, {name} would lie {where}. Check the level, or remove {name}."
            )
    return {name: name_of(places[name] + shift if name in places else SACRUM) for name in names}


def renamed_masks(masks: Mapping[str, Mask], names: Mapping[str, str]) -> dict[str, Mask]:
    joined: dict[str, Mask] = {}
    for name, mask in masks.items():
        new_name = names[name]
        joined[new_name] = joined[new_name] | mask if new_name in joined else mask
    return joined


def pointed_at(bones: Mapping[str, Mask], pointer: Pointer) -> str:
    """The present name of the bone that a checked pointer means."""
    names = [name for name in bones if name != SACRUM_NAME] or [SACRUM_NAME]
    if isinstance(pointer, str):
        if pointer not in bones and pointer not in _ENDS:
            raise InputError(f"No vertebra is named {pointer}. Choose from {', '.join(bones)}.")
        return names[_ENDS[pointer]] if pointer in _ENDS else pointer
    distances = {name: _distance_mm(mask, pointer) for name, mask in bones.items()}
    if min(distances.values()) > _REACH_MM:
        raise InputError(f"No vertebra is outlined at {format_point(pointer)}. Choose a point inside one.")
    return min(distances, key=distances.__getitem__)


def _distance_mm(mask: Mask, point_ras: Sequence[float]) -> float:
    box = mask.grid.box_around(point_ras, _REACH_MM)
    near = mask.grid.to_ras(np.argwhere(mask.within(box)) + box_start(box))
    return float(np.linalg.norm(near - point_ras, axis=1).min(initial=np.inf))
