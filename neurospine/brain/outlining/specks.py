"""Leave out what is too small to trust, and say where it was."""

from collections.abc import Mapping

from neurospine.images import Mask, format_point

MIN_ENHANCEMENT_ML = 0.04
"""Less than this is as often a vessel or noise as tumour. It is a ball of 4 mm, or a thin ring of 7 mm."""

_SURE_ENHANCEMENT_ML, _MIN_ENHANCING_SHARE = 0.5, 0.02

MIN_NON_ENHANCING_LESION_ML = 1.0
"""Smaller bright patches are common in brains without a tumour."""

_MIN_NOTED_ML = 0.1
_MAX_LISTED = 8


def enhances(lesion: Mask, enhancing: Mask) -> bool:
    """Whether a lesion's enhancement can be trusted. A large one holds more vessels, and so needs more."""
    needed_ml = min(_MIN_ENHANCING_SHARE * lesion.volume_ml, _SURE_ENHANCEMENT_ML)
    return (lesion & enhancing).volume_ml >= max(needed_ml, MIN_ENHANCEMENT_ML)


def without_specks(
    masks: Mapping[str, Mask], suspected: Mask | None = None
) -> tuple[dict[str, Mask], list[str]]:
    """The nested regions without specks, and the notes that list those.

    A lesion that does not enhance must also touch `suspected`, what the first network saw.
    """
    outermost = next(iter(masks.values()))
    empty = Mask.empty(outermost.grid)
    lesions, enhancing_specks, patches = [], [], []
    for lesion in outermost.parts():
        enhancement = lesion & masks.get("ET", empty)
        trusted = enhances(lesion, enhancement)
        if not trusted:
            enhancing_specks += enhancement.parts()
        sizeable = lesion.volume_ml >= MIN_NON_ENHANCING_LESION_ML
        if trusted or (sizeable and (suspected is None or lesion.onto(suspected.grid) & suspected)):
            lesions.append(lesion)
        elif lesion.volume_ml >= _MIN_NOTED_ML:
            patches.append(lesion)
    kept = Mask.union(lesions, empty.grid)
    cleaned = {name: mask & kept for name, mask in masks.items()}
    notes = []
    if enhancing_specks:
        cleaned["ET"] -= Mask.union(enhancing_specks, empty.grid)
        notes.append(f"Enhancement too small to trust was left out of ET: {listed(enhancing_specks)}.")
    if patches:
        notes.append(f"Abnormal signal too slight to call a tumour was left out: {listed(patches)}.")
    return cleaned, notes


def listed(specks: list[Mask]) -> str:
    largest = sorted(specks, key=lambda speck: -speck.count)[:_MAX_LISTED]
    places = [f"{speck.volume_mm3:.0f} mm³ at {format_point(speck.centre_ras)}" for speck in largest]
    if more := len(specks) - len(largest):
        places.append(f"and {more} smaller")
    return "; ".join(places)
