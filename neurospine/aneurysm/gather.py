"""Gather the outlines of several clicks, so that each aneurysm appears once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from neurospine.aneurysm.neck import Neck
from neurospine.aneurysm.structures import VESSEL, sac_name, sac_number
from neurospine.images import Mask

_SAME_SAC_SHARE = 0.5


@dataclass(frozen=True)
class Gathered:
    """Sacs by name, their necks, and the lumen around them, which may or may not include them."""

    sacs: Mapping[str, Mask]
    necks: Mapping[str, Neck]
    lumen: Mask

    @property
    def masks(self) -> dict[str, Mask]:
        return {**self.sacs, VESSEL.name: self.lumen - self._all_sacs}

    def twin_of(self, sac: Mask) -> str | None:
        """The name of the sac that this one mostly is, or mostly holds."""
        twins = (
            name
            for name, other in self.sacs.items()
            if (sac & other).count > _SAME_SAC_SHARE * min(sac.count, other.count)
        )
        return next(twins, None)

    def with_sac(self, sac: Mask, neck: Neck | None, name: str | None = None) -> Self:
        """With a further sac, or with the named one grown to hold it. No other sac loses a voxel."""
        name = name or sac_name(max(map(sac_number, self.sacs), default=0) + 1)
        before = self.sacs.get(name, Mask.empty(sac.grid))
        necks = {**self.necks, name: neck} if neck and sac.count > before.count else self.necks
        return replace(self, sacs={**self.sacs, name: before | (sac - self._all_sacs)}, necks=necks)

    def with_lumen(self, lumen: Mask) -> Self:
        return replace(self, lumen=self.lumen | lumen)

    @property
    def _all_sacs(self) -> Mask:
        return Mask.union(list(self.sacs.values()), self.lumen.grid)
