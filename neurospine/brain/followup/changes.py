"""The figures of a comparison. Their fields are the keys of its `measurements.json`."""

from dataclasses import dataclass, field

from neurospine.brain.followup.matching import NOT_COMPARED, Status
from neurospine.brain.geometry.rano import Diameters
from neurospine.images import Point


@dataclass(frozen=True)
class Change:
    """One figure on both dates. `percent` is of the baseline, and None if that is zero."""

    baseline: float
    followup: float
    difference: float = field(init=False)
    percent: float | None = field(init=False)

    def __post_init__(self) -> None:
        difference = self.followup - self.baseline
        object.__setattr__(self, "difference", difference)
        object.__setattr__(self, "percent", 100 * difference / self.baseline if self.baseline else None)


@dataclass(frozen=True)
class RegionChange:
    """`volume_ml` is None unless assessable on both dates, and the sum unless measurable on either."""

    volume_ml: Change | None
    product_sum_mm2: Change | None


@dataclass(frozen=True)
class LesionChange:
    """Lesions that belong together, by their numbers on each date. `centre_ras` is in the follow-up."""

    status: Status
    baseline_lesions: tuple[int, ...]
    followup_lesions: tuple[int, ...]
    centre_ras: Point
    volumes_ml: dict[str, Change]


@dataclass(frozen=True)
class DiameterChange:
    """Pairs of diameters that belong together. They are a `target` if any is measurable on either date."""

    region: str
    status: Status
    baseline: tuple[Diameters, ...]
    followup: tuple[Diameters, ...]
    product_mm2: Change = field(init=False)
    target: bool = field(init=False)

    def __post_init__(self) -> None:
        sums = (sum((pair.product_mm2 for pair in pairs), 0.0) for pairs in (self.baseline, self.followup))
        measurable = any(pair.measurable for pair in (*self.baseline, *self.followup))
        object.__setattr__(self, "product_mm2", Change(*sums))
        object.__setattr__(self, "target", measurable and self.status not in NOT_COMPARED)


@dataclass(frozen=True)
class Crossing:
    """A published threshold that the change reaches. A new measurable lesion has no `limit_percent`."""

    region: str
    measure: str
    limit_percent: float | None
    text: str


@dataclass(frozen=True, kw_only=True)
class Changes:
    """Without `baseline_to_followup_ras`, the dates are not aligned, and only their totals are compared."""

    regions: dict[str, RegionChange]
    lesions: tuple[LesionChange, ...]
    diameters: tuple[DiameterChange, ...]
    thresholds_crossed: tuple[Crossing, ...] = ()
    baseline_to_followup_ras: list[list[float]] | None
    interval_days: int | None
