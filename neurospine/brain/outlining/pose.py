"""Turn a study so that its reference lies along the networks' axes.

The networks then see the reference's own voxels, unblurred, and the same ones however its header is turned.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import permutations

import numpy as np

from neurospine.images import Grid, Mask, Scan
from neurospine.images.motion import moved_grid
from neurospine.parallel import in_threads

_SQUARE = 1e-7


class Pose:
    def __init__(self, reference: Grid) -> None:
        direction = np.reshape(reference.direction, (3, 3))
        pairing = max(map(np.array, permutations(np.eye(3))), key=lambda each: np.abs(each * direction).sum())
        nearest = np.sign(pairing * direction) + 0.0
        self._reference = self._turned = reference
        if np.abs(direction - nearest).max() > _SQUARE:
            self._turned = Grid(reference.size, reference.spacing, direction=tuple(nearest.ravel().tolist()))
        self._turn = self._turned.ijk_to_ras @ np.linalg.inv(reference.ijk_to_ras)

    def turned(self, scans: Mapping[str, Scan]) -> Mapping[str, Scan]:
        if self._turned == self._reference:
            return scans
        return dict(zip(scans, in_threads(self._turned_scan, scans.values()), strict=True))

    def turned_back(self, mask: Mask) -> Mask:
        if mask.grid == self._turned:
            return replace(mask, grid=self._reference)
        return replace(mask, grid=moved_grid(mask.grid, np.linalg.inv(self._turn)))

    def _turned_scan(self, scan: Scan) -> Scan:
        grid = self._turned if scan.grid.matches(self._reference) else moved_grid(scan.grid, self._turn)
        return replace(scan, image=grid.image(scan.voxels))
