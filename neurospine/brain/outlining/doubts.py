"""Say when a second look at the same study gave another outline."""

from collections.abc import Mapping, Sequence

from neurospine.brain.regions import REGIONS
from neurospine.images import Mask

_MIN_DICE_BETWEEN_SCALES, _MIN_DICE_BETWEEN_PASSES = 0.7, 0.8
_MIN_DISPUTED_ML = 1.0


def disagreement_notes(
    masks: Mapping[str, Mask], suspects: Sequence[Mask], passes: Sequence[Mapping[str, Mask]]
) -> list[str]:
    """Compare the regions with each pass's, and the whole tumour with what the first network suspected."""
    agreement: dict[str, list[float]] = {name: [] for name in masks}
    for name, mask in masks.items():
        others = [(each[name], _MIN_DICE_BETWEEN_PASSES) for each in passes]
        if name == "WT" and suspects:
            others.append((Mask.union(list(suspects), suspects[0].grid), _MIN_DICE_BETWEEN_SCALES))
        for other, minimum in others:
            ours = mask.onto(other.grid)
            shared_ml, total_ml = 2 * (ours & other).volume_ml, ours.volume_ml + other.volume_ml
            if total_ml - shared_ml >= _MIN_DISPUTED_ML and shared_ml < minimum * total_ml:
                agreement[name].append(shared_ml / total_ml)
    return [
        f"The passes of the networks disagree on the {REGIONS[name].title.lower()} (Dice {min(dices):.2f}). "
        "Check it with care."
        for name, dices in agreement.items()
        if dices
    ]
