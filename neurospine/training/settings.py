"""What a user can choose about a training run. Importing this needs no torch."""

import math
from dataclasses import dataclass

from neurospine.errors import InputError
from neurospine.evaluation.conventions import GLIOMA_CONVENTIONS
from neurospine.networks import SIDE_MULTIPLE

NETWORKS = {
    "brain-refine": "brain",
    "brain-locate": "brain",
    "aneurysm": "aneurysm",
    "spine": "spine",
    "ct-edges": "spine",
}
"""Each network's task."""
METHOD_TASKS = {"plain": None, "deep-supervision": None, "shape-aware": "brain", "mesh-edges": "aneurysm"}
"""The one task that a method is for, if it is not for all."""
DEFAULT_MINUTES = 10.0

FINE_TUNING_RATE, SCRATCH_RATE = 2e-4, 2e-3
SCRATCH_FROZEN_SHARE = 0.25


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A run lasts `steps` or `minutes`, whichever ends first. Only a count of steps repeats exactly.

    `frozen` is the last share of the run in which batch normalisation keeps its statistics. `patch` and
    `batch` replace the recipe's sizes. `validation` is the share of patients held out. `convention`
    names a glioma's label values; `brats` tells the year from them.
    """

    method: str = "plain"
    steps: int | None = None
    minutes: float | None = None
    from_scratch: bool = False
    rate: float | None = None
    frozen: float | None = None
    patch: int | None = None
    batch: int | None = None
    validation: float = 0.2
    seed: int = 0
    compile: bool = False
    convention: str = "brats"

    def __post_init__(self) -> None:
        if self.method not in METHOD_TASKS:
            raise InputError(f"There is no method {self.method!r}. Choose {', '.join(METHOD_TASKS)}.")
        if self.compile and self.method == "shape-aware":
            raise InputError("Shape-aware training cannot be compiled. Leave that out.")
        for name in "steps", "minutes", "rate", "batch":
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"The {name} cannot be {value}. Give a number above zero.")
        if self.frozen is not None and not 0 <= self.frozen <= 1:
            raise InputError(f"The frozen share cannot be {self.frozen}. Give a number from 0 to 1.")
        if not 0 <= self.validation < 1:
            raise InputError(f"The validation share cannot be {self.validation}. Give one from 0 to under 1.")
        if self.patch is not None and (self.patch < 2 * SIDE_MULTIPLE or self.patch % SIDE_MULTIPLE):
            raise InputError(
                f"The patch cannot be {self.patch} voxels. Give 32, 48, 64 or another multiple of 16."
            )
        if self.convention not in ("brats", *GLIOMA_CONVENTIONS):
            raise InputError(
                f"There is no convention {self.convention!r}. Choose {', '.join(GLIOMA_CONVENTIONS)}."
            )
        if self.seed < 0:
            raise InputError(f"The seed cannot be {self.seed}. Give zero or more.")

    @property
    def peak_rate(self) -> float:
        return self.rate or (SCRATCH_RATE if self.from_scratch else FINE_TUNING_RATE)

    @property
    def frozen_share(self) -> float:
        if self.frozen is not None:
            return self.frozen
        return SCRATCH_FROZEN_SHARE if self.from_scratch else 1.0

    def fraction_done(self, step: int, seconds: float) -> float:
        minutes = self.minutes or (math.inf if self.steps else DEFAULT_MINUTES)
        return min(1.0, max(step / (self.steps or math.inf), seconds / 60 / minutes))
