"""Decide which segment of the result answers which of the reference."""

import re
from dataclasses import dataclass

from neurospine.errors import InputError
from neurospine.evaluation.conventions import (
    BRATS_2023,
    GLIOMA_CONVENTIONS,
    GLIOMA_REGIONS,
    choose_convention,
)
from neurospine.evaluation.labelling import Labelling
from neurospine.images import Mask

_BINARY_VALUES = {1, 255}
_REGION_NAMES = {
    "WT": r"\bwt\b|whole",
    "TC": r"\btc\b|^(tumou?r )?core$",
    "ET": r"\bet\b|^(gd |contrast )?enhanc",
}
_TARGET_NAMES = {"Aneurysms": r"Aneurysm \d+", "Vertebrae": r"[CTL]\d+|Sacrum"}
_TISSUE_NAMES = {
    BRATS_2023.oedema: r"\bed\b|edema|snfh",
    BRATS_2023.necrosis: r"necro|\bncr\b|\bnetc?\b|^non ?enhancing (tumou?r )?core",
    BRATS_2023.enhancing: _REGION_NAMES["ET"],
}


@dataclass(frozen=True)
class Matching:
    """Each name's mask in the result and in the reference, still on their own grids."""

    pairs: dict[str, tuple[Mask, Mask]]
    notes: list[str]


def match(
    result: Labelling, reference: Labelling, convention: str, result_convention: str | None
) -> Matching:
    if convention == "binary":
        return Matching({"1": (_merged(result), _merged(reference))}, ["All labels were merged into one."])
    named_as_glioma = result.is_named and all(each.name in GLIOMA_REGIONS for each in result.segments)
    asked_for_glioma = {convention, result_convention} - {"auto", "labels", None}
    if asked_for_glioma or (named_as_glioma and convention == "auto"):
        return _match_glioma(result, reference, convention, result_convention)
    if _is_lone_pair(result, reference):
        name = reference.segments[0].name or result.segments[0].name or str(reference.segments[0].label_value)
        return Matching({name: (_merged(result), _merged(reference))}, [])
    return (
        (_match_target(result, reference) if convention == "auto" else None)
        or _match_names(result, reference)
        or _match_values(result, reference)
    )


def _merged(side: Labelling) -> Mask:
    return Mask.union([segment.mask for segment in side.segments], side.grid)


def _is_anonymous_mask(side: Labelling) -> bool:
    """One segment that says nothing of what it is: a binary mask, or one that kept Slicer's default name."""
    if len(side.segments) != 1:
        return False
    name, value = side.segments[0].name, side.segments[0].label_value
    return bool(re.fullmatch(r"Segment_\d+", name)) if name else value in _BINARY_VALUES


def _is_lone_pair(result: Labelling, reference: Labelling) -> bool:
    return any(
        _is_anonymous_mask(one) and len(other.segments) == 1 and (other.is_named or _is_anonymous_mask(other))
        for one, other in ((result, reference), (reference, result))
    )


def _match_target(result: Labelling, reference: Labelling) -> Matching | None:
    """A binary reference outlines what a task is for: all the sacs, or all the vertebrae."""
    for title, pattern in _TARGET_NAMES.items():
        targets = [each for each in result.segments if re.fullmatch(pattern, each.name)]
        others = {each.name for each in result.segments} - {each.name for each in targets}
        if targets and others <= {"Vessel"} and _is_anonymous_mask(reference):
            name = targets[0].name if len(targets) == 1 else title
            found = Mask.union([each.mask for each in targets], result.grid)
            note = f"The reference is a single mask, and was taken as the {title.lower()}."
            return Matching({name: (found, _merged(reference))}, [note])
    return None


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name).strip().casefold()


def _match_names(result: Labelling, reference: Labelling) -> Matching | None:
    """None where the two sides share no name."""
    names = {_plain(each.name): each.name for each in (*reference.segments, *result.segments)}
    sides = [{_plain(name): mask for name, mask in side.by_name().items()} for side in (result, reference)]
    shared = sides[0].keys() & sides[1].keys() - {""}
    if not shared and result.segments and reference.segments:
        return None
    if not (result.is_named or reference.is_named):
        return None
    pairs = {
        name: (sides[0].get(key, Mask.empty(result.grid)), sides[1].get(key, Mask.empty(reference.grid)))
        for key, name in names.items()
    }
    return Matching(pairs, [])


def _match_values(result: Labelling, reference: Labelling) -> Matching:
    ours, theirs = result.by_value(), reference.by_value()
    pairs = {}
    for value in sorted(ours.keys() | theirs.keys()) or [1]:
        names = [
            [s.name for s in side.segments if s.label_value == value and s.name]
            for side in (result, reference)
        ]
        name = " + ".join(names[0] or names[1]) or str(value)
        name += f" ({value})" if name in pairs else ""
        pairs[name] = ours.get(value, Mask.empty(result.grid)), theirs.get(value, Mask.empty(reference.grid))
    both_named = result.is_named and reference.is_named
    return Matching(pairs, ["No segment names are shared, so label values were matched."] * both_named)


def _match_glioma(
    result: Labelling, reference: Labelling, convention: str, result_convention: str | None
) -> Matching:
    if result_convention is None:
        values = {each.label_value for each in result.segments}
        named = GLIOMA_CONVENTIONS.get(convention)
        result_convention = convention if named and values <= named.values else "brats"
    ours, result_notes = _glioma_regions(result, result_convention, "result")
    theirs, reference_notes = _glioma_regions(reference, convention, "reference")
    pairs = {name: (ours[name], theirs[name]) for name in GLIOMA_REGIONS if name in ours and name in theirs}
    if not pairs:
        raise InputError(
            f"{result.name} and {reference.name} have none of WT, TC and ET in common. Check both."
        )
    lacking = [
        f"{name} was not scored: the {'reference' if name in ours else 'result'} does not assess it."
        for name in GLIOMA_REGIONS
        if name not in pairs
    ]
    return Matching(pairs, [*result_notes, *reference_notes, *lacking])


def _glioma_regions(side: Labelling, requested: str, role: str) -> tuple[dict[str, Mask], list[str]]:
    def named(pattern: str) -> list[Mask]:
        return [each.mask for each in side.segments if re.search(pattern, _plain(each.name))]

    regions = {
        name: Mask.union(masks, side.grid) for name, text in _REGION_NAMES.items() if (masks := named(text))
    }
    tissues = {
        value: Mask.union(masks, side.grid) for value, text in _TISSUE_NAMES.items() if (masks := named(text))
    }
    if tissues.keys() - {BRATS_2023.enhancing} and "WT" not in regions:
        if "TC" in regions:
            tissues[BRATS_2023.necrosis] = regions["TC"]
        return BRATS_2023.regions(tissues, side.grid), [f"The {role}'s tissues were recognised by name."]
    if regions:
        return regions, []
    if requested == "auto" and len(side.segments) == 1 and (side.is_named or _is_anonymous_mask(side)):
        return {"WT": _merged(side)}, [f"The {role} is a single mask, and was taken as the whole tumour."]
    if requested == "auto" and not all(re.fullmatch(r"(\D*\d+)?", each.name) for each in side.segments):
        raise InputError(f"The segments of {side.name} are not recognised. Name them WT, TC and ET.")
    labels = side.by_value()
    convention = choose_convention(labels, requested, side.name)
    return convention.regions(labels, side.grid), [f"The {role}'s labels were read as {convention}."]
