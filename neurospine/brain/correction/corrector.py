"""Add a lesion, remove one, or refine an outline. Each gives a `Change`, and leaves the outlines alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike
from scipy import ndimage

from neurospine.brain.correction.change import Change, Masks, inner_regions, outer_regions
from neurospine.brain.correction.network import lesion_at
from neurospine.brain.correction.spreading import reach_mm, spread
from neurospine.brain.result import BrainResult
from neurospine.classic.seeded import AUTOMATIC, Method, Seeds, find_method, outline
from neurospine.classic.seeded.interface import REACH_MM, check_bounded
from neurospine.classic.seeded.methods import is_automatic
from neurospine.classic.seeded.seeds import Marks, touching
from neurospine.errors import InputError
from neurospine.images import Grid, Mask, format_point
from neurospine.progress import Progress, silent

FALLBACK = "region-growing"
"""For a click where the fine network sees nothing."""

_CRUMB_ML = 0.1
_SLIVER_VOXELS = 3


@dataclass(frozen=True)
class Corrector:
    """`images` are aligned sequences, and `masks` are the nested regions on the first one's grid."""

    images: Mapping[str, sitk.Image]
    masks: Masks
    brain: Mask | None = None

    @classmethod
    def of(cls, result: BrainResult) -> Self:
        return cls(result.aligned_images(), result.masks, result.preparation.brain())

    @property
    def grid(self) -> Grid:
        return next(iter(self.masks.values())).grid

    def add(
        self,
        point_ras: ArrayLike,
        *,
        region: str | None = None,
        method: str = AUTOMATIC,
        progress: Progress = silent,
        **network_options: Any,
    ) -> Change:
        """Outline the lesion at a click. A classical method adds to `region` and to those around it.

        `region` is the outermost by default. The `network_options` are `device` and `models`.
        """
        region, seeds = self.check_click(point_ras, region)
        where = format_point(seeds.inside.centre_ras)
        progress(0, "Outlining the lesion")
        if is_automatic(method):
            brain = self._brain_holding(seeds.inside)
            if found := lesion_at(
                seeds.inside, region, self.masks[region], self._scans(), brain, **network_options
            ):
                new = self._new_part(found, region, seeds.inside)
                return self._change(f"added a lesion at {where} (fine network)", region, seeds, new, {})
        chosen = find_method(FALLBACK if is_automatic(method) else method)
        lesion = self._flipped(chosen, region, seeds, True, REACH_MM)
        if is_automatic(method):
            check_bounded(lesion, seeds.inside)
        added = dict.fromkeys(outer_regions(region, self.masks), lesion)
        return self._change(f"added {region} at {where} ({chosen.title.lower()})", region, seeds, added, {})

    def remove(self, point_ras: ArrayLike, *, region: str | None = None) -> Change:
        """Take the connected piece at a click out of `region` and of those inside it."""
        region = self._region(region)
        click = self._click(point_ras)
        lesion = touching(self.masks[region], click)
        if not lesion:
            raise InputError(f"No {region} is outlined at {format_point(click.centre_ras)}. Click inside it.")
        removed = dict.fromkeys(inner_regions(region, self.masks), lesion)
        description = f"removed {region} at {format_point(lesion.centre_ras)}"
        return self._change(description, region, Seeds(Mask.empty(self.grid), lesion), {}, removed)

    def refine(
        self,
        *,
        inside: Marks = (),
        outside: Marks = (),
        region: str | None = None,
        method: str = AUTOMATIC,
        progress: Progress = silent,
    ) -> Change:
        """Grow `region` over what inside strokes lie on, and draw it back from outside strokes."""
        region, seeds = self.check_strokes(inside, outside, region)
        chosen = None if is_automatic(method) else find_method(method)
        before = after = self.masks[region]
        strokes = [(each, True) for each in seeds.inside.parts() if each - before]
        strokes += [(each, False) for each in seeds.outside.parts() if each & before]
        for done, (stroke, adding) in enumerate(strokes):
            progress(done / len(strokes), "Following the strokes")
            own = Seeds(stroke - before, seeds.outside) if adding else Seeds(stroke & before, seeds.inside)
            spreading = Method("Spreading", partial(spread, region=before, adding=adding))
            flipped = self._flipped(chosen or spreading, region, own, adding, reach_mm(own.inside))
            after = after | flipped if adding else after - flipped
        after = _without_crumbs(after, before, seeds, solid=region != "ET")
        added = dict.fromkeys(outer_regions(region, self.masks), after - before)
        removed = dict.fromkeys(inner_regions(region, self.masks), before - after)
        description = f"refined {region} from strokes" + (f" ({chosen.title.lower()})" if chosen else "")
        return self._change(description, region, seeds, added, removed)

    def check_click(self, point_ras: ArrayLike, region: str | None) -> tuple[str, Seeds]:
        """The refusals of `add`, at once."""
        region, seeds = self._region(region), Seeds(self._click(point_ras), Mask.empty(self.grid))
        if not seeds.inside - self.masks[region]:
            raise InputError(
                f"That place is in {region} already. To extend an outline, draw an inside stroke."
            )
        return region, seeds

    def check_strokes(self, inside: Marks, outside: Marks, region: str | None) -> tuple[str, Seeds]:
        """The refusals of `refine`, at once."""
        region, seeds = self._region(region), Seeds.on(self.grid, inside, outside)
        if not (seeds.inside - self.masks[region] or seeds.outside & self.masks[region]):
            raise InputError(
                f"No stroke disagrees with {region}. Draw an inside stroke on what was missed, "
                "or an outside stroke on what is too much."
            )
        return region, seeds

    def _region(self, region: str | None) -> str:
        name = (region or next(iter(self.masks))).strip().upper()
        if name not in self.masks:
            raise InputError(f"This result has no region {name}. Choose {' or '.join(self.masks)}.")
        return name

    def _click(self, point_ras: ArrayLike) -> Mask:
        if np.size(point_ras) != 3:
            raise InputError("That is no click. Give one point, as R, A and S in millimetres.")
        return Seeds.on(self.grid, point_ras).inside

    def _scans(self) -> Mapping[str, sitk.Image]:
        if not self.images:
            raise InputError("A correction needs the scans that the result was made from. Load them.")
        return self.images

    def _brain_holding(self, seeds: Mask) -> Mask:
        """The brain, unless the seeds say that it was drawn too small. Then, all that is not blank."""
        if self.brain and self.brain.contains(seeds.points_ras[seeds.count // 2]):
            return self.brain
        return Mask.from_image(next(iter(self._scans().values())))

    def _flipped(self, method: Method, region: str, seeds: Seeds, adding: bool, margin_mm: float) -> Mask:
        """What changes sides with the inside seeds. The tissue around them stands in for outside seeds."""
        free = self.masks[region]
        if adding:
            around = self.grid.cropped(box := self.grid.box_around(seeds.inside.points_ras, margin_mm))
            tissue = self._brain_holding(seeds.inside).onto(around).within(around.box)
            free = Mask.from_array(tissue, self.grid, box) - free
        return outline(
            list(self._scans().values()),
            inside=seeds.inside,
            outside=seeds.outside & free,
            reach_mm=margin_mm,
            within=free,
            method=replace(method, needs_outside=False),
            solid=region != "ET",
        ).onto(self.grid)

    def _new_part(self, found: Masks, region: str, click: Mask) -> dict[str, Mask]:
        """A lesion may join one that is there. That one's outline stays as it is."""
        new = found[region] - self.masks[region]
        if not found[next(iter(self.masks))] & next(iter(self.masks.values())):
            return dict(found)
        solid = ndimage.binary_opening(new.voxels, np.ones((_SLIVER_VOXELS,) * 3))
        new = touching(Mask.from_array(solid, new.grid, new.box) | click, click)
        return {name: mask & new for name, mask in found.items()}

    def _change(self, description: str, region: str, seeds: Seeds, added: Masks, removed: Masks) -> Change:
        nothing = Mask.empty(self.grid)
        return Change(
            description,
            region,
            seeds,
            {name: added.get(name, nothing) - mask for name, mask in self.masks.items()},
            {name: removed.get(name, nothing) & mask for name, mask in self.masks.items()},
        )


def _without_crumbs(after: Mask, before: Mask, seeds: Seeds, solid: bool) -> Mask:
    """Drop the islands that a cut has left, which would count as lesions, and close new pinholes."""
    cut = touching(before, before - after)
    crumbs = [
        each for each in (after & cut).parts() if each.volume_ml < _CRUMB_ML and not each & seeds.inside
    ]
    if solid and after - before:
        holes = after.filled() - after - before.filled()
        after |= holes - touching(holes, seeds.outside)
    return after - Mask.union(crumbs, after.grid)
