"""The fine network's view of a study: the probabilities of WT, TC and ET on any grid along the LPS axes."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy import special

from neurospine.brain.outlining.channels import REFINE_SPACING_MM, BrainStatistics, stacked
from neurospine.brain.outlining.locate import Located
from neurospine.brain.regions import REGIONS
from neurospine.brain.sequences import SEQUENCES
from neurospine.errors import InputError
from neurospine.images import Grid, Mask, Scan, resample
from neurospine.networks import SIDE_MULTIPLE, Bundle, Model, Runner, nested_probabilities

Probabilities = NDArray[np.float32]

_BUNDLE_WINDOW_MM = np.array([240, 240, 160])
_THOROUGH_FLIPS = (), (3,), (1, 2), (1, 2, 3)
_SECOND_FLIP = 1, 3


class Outliner:
    """Each pass is one model, on the study as it is or, if `thorough`, also mirrored."""

    def __init__(
        self,
        scans: Mapping[str, Scan],
        located: Located,
        model: Model,
        runner: Runner,
        *,
        thorough: bool = False,
    ) -> None:
        self.scans, self.located, self.thorough = scans, located, thorough
        self.reference = next(iter(scans.values())).grid
        self.statistics = BrainStatistics.of(scans, located.brain)
        self._runner = runner
        self.networks = [each for each in model.members if not isinstance(each, Bundle)]
        self._bundle_maps = [self._whole_brain(each) for each in model.members if isinstance(each, Bundle)]

    @cached_property
    def suspects(self) -> list[Mask]:
        """Where the first network, or a model that saw the whole brain, has found tumour."""
        whole_tumours = (Mask.from_image(maps[0] > 0.5) for maps in self._bundle_maps)
        return [*self.located.suspects, *(part for mask in whole_tumours for part in mask.parts())]

    def passes(self, grid: Grid) -> list[Probabilities]:
        """The grid's sides are even. The bundles' passes come last."""
        channels, in_brain = self._input(grid)
        by_bundles = [np.stack([resample(image, grid) for image in maps]) for maps in self._bundle_maps]
        return [each * in_brain for each in (*map(nested_probabilities, self._logits(channels)), *by_bundles)]

    def second_opinions(self, grid: Grid) -> list[Probabilities]:
        """WT for each pass of our own networks, mirrored and without T1c, if it can be told so.

        Shown enhancement, a network leans on it. Without, it errs elsewhere, and the mean beats both.
        """
        if not {"t1c", "flair"} <= self.scans.keys():
            return []
        channels, in_brain = self._input(grid)
        channels[list(SEQUENCES).index("t1c")] = 0
        logits = self._logits(np.flip(channels, _SECOND_FLIP))
        return [nested_probabilities(np.flip(each[:1], _SECOND_FLIP))[0] * in_brain for each in logits]

    def _logits(self, channels: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        return [
            np.flip(self._runner.run(network, np.flip(channels, axes)), axes)
            for network in self.networks
            for axes in (_THOROUGH_FLIPS if self.thorough else [()])
        ]

    def _input(self, grid: Grid) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        in_brain = resample(self.located.brain_membership, grid) > 0.5
        return self.statistics.refine_input(stacked(self.scans, grid), in_brain), in_brain

    def _whole_brain(self, bundle: Bundle) -> list[sitk.Image]:
        if missing := [title for name, title in SEQUENCES.items() if name not in self.scans]:
            raise InputError(
                f"{bundle.name} needs all four sequences. Add {' and '.join(missing)}, or use ours."
            )
        brain = self.located.brain
        corners = brain.grid.corners_ras(brain.box)
        window = corners.mean(0) + np.outer([-0.5, 0.5], _BUNDLE_WINDOW_MM)
        grid = Grid.around([*corners, *window], REFINE_SPACING_MM, multiple=SIDE_MULTIPLE)
        grid = grid.through_voxel_of(self.reference)
        channels, in_brain = self._input(grid)
        ordered = channels[[list(SEQUENCES).index(name) for name in bundle.inputs]]
        logits = self._runner.run(bundle, ordered.transpose(0, 3, 2, 1)).transpose(0, 3, 2, 1)
        regions = special.expit(logits[[bundle.outputs.index(name) for name in REGIONS]]) * in_brain
        # As in the bundle's own label map, an inner region wins.
        return [grid.image(region) for region in np.maximum.accumulate(regions[::-1])[::-1]]
