"""Leave out what is too small to trust, and say where it was."""

from collections.abc import Mapping

from neurospine.images import Mask, format_point

MIN_ENHANCEMENT_ML = 0.1
"""Less than this in a whole lesion is as often a vessel or noise as tumour. It is a ball 6 mm across."""

MIN_NON_ENHANCING_LESION_ML = 1.0
"""Smaller bright patches are common in brains without a tumour."""

_MAX_LISTED = 8


def without_specks(masks: Mapping[str, Mask]) -> tuple[dict[str, Mask], list[str]]:
    """The nested regions without specks, and the notes that list those."""
    outermost = next(iter(masks.values()))
    empty = Mask.empty(outermost.grid)
    lesions, enhancing_specks, patches = [], [], []
    for lesion in outermost.parts():
        enhancement = lesion & masks.get("ET", empty)
        trusted = enhancement.volume_ml >= MIN_ENHANCEMENT_ML
        if not trusted:
            enhancing_specks += enhancement.parts()
        if trusted or lesion.volume_ml >= MIN_NON_ENHANCING_LESION_ML:
            lesions.append(lesion)
        elif not enhancement and lesion.volume_ml >= MIN_ENHANCEMENT_ML:
            patches.append(lesion)
    kept = Mask.union(lesions, empty.grid)
    cleaned = {name: mask & kept for name, mask in masks.items()}
    notes = []
    if enhancing_specks:
        cleaned["ET"] -= Mask.union(enhancing_specks, empty.grid)
        notes.append(f"Enhancement too small to trust was left out of ET: {listed(enhancing_specks)}.")
    if patches:
        notes.append(f"Abnormal signal too small to call a tumour was left out: {listed(patches)}.")
    return cleaned, notes


def listed(specks: list[Mask]) -> str:
    largest = sorted(specks, key=lambda speck: -speck.count)[:_MAX_LISTED]
    places = [f"{speck.volume_mm3:.0f} mm³ at {format_point(speck.centre_ras)}" for speck in largest]
    if more := len(specks) - len(largest):
        places.append(f"and {more} smaller")
    return "; ".join(places)
