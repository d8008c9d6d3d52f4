"""One pass of the network over a cube of the scan."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurospine.aneurysm.inputs import VIEW_VOXELS, Levels, network_input, view_around
from neurospine.images import Grid, Mask, Scan, resample
from neurospine.images.boxes import box_shape, box_start, enclosing, is_empty, overlap, shifted
from neurospine.networks import Model, Runner, nested_probabilities


@dataclass(frozen=True)
class View:
    """The scan's values on `grid`, and each voxel's probability of being lumen and of being sac."""

    grid: Grid
    values: NDArray[np.float32]
    lumen_probability: NDArray[np.float32]
    sac_probability: NDArray[np.float32]
    notes: tuple[str, ...]

    @property
    def side_mm(self) -> float:
        return self.grid.size[0] * self.grid.spacing[0]

    @cached_property
    def lumen(self) -> Mask:
        return Mask.from_array(self.lumen_probability > 0.5, self.grid)

    @cached_property
    def sac_chance(self) -> NDArray[np.float32]:
        """The probability of sac, given lumen."""
        return self.sac_probability / self.lumen_probability.clip(1e-3)

    def sac(self, chance: float = 0.5) -> Mask:
        return Mask.from_array(self.sac_chance > chance, self.grid) & self.lumen


@dataclass(frozen=True)
class Viewer:
    """Runs the network on a scan, of which it reads only the cube in view."""

    scan: Scan
    model: Model
    runner: Runner

    def look(
        self,
        centre_ras: ArrayLike,
        side_mm: float,
        click_ras: ArrayLike,
        levels: Levels,
        voxels: int = VIEW_VOXELS,
    ) -> View:
        grid = view_around(centre_ras, side_mm, voxels)
        box = self.scan.grid.box_around(grid.corners_ras(), max(self.scan.grid.spacing))
        part = self.scan.cropped(box)
        if not np.isfinite(part.voxels.sum(dtype=float)):
            part = part.cleaned(levels.dark)
        values = resample(part.image, grid, outside=levels.dark)
        channels = network_input(values, grid, levels, click_ras)
        lumen, sac = nested_probabilities(self.runner.run(self.model, channels))
        return View(grid, values, lumen, sac, part.notes)


def lumen_of(views: Sequence[View], grid: Grid) -> Mask:
    """The lumen on another grid. Where views overlap, the later one wins."""
    boxes = [grid.box_around(view.grid.corners_ras(view.lumen.box), view.grid.spacing[0]) for view in views]
    whole = enclosing(boxes)
    lumen = np.zeros(box_shape(whole), bool)
    for view in views:
        box = overlap(grid.box_around(view.grid.corners_ras()), whole)
        if not is_empty(box):
            probability = resample(view.grid.image(view.lumen_probability), grid.cropped(box), outside=-1)
            np.copyto(lumen[shifted(box, -box_start(whole))], probability > 0.5, where=probability >= 0)
    return Mask.from_array(lumen, grid, whole)
