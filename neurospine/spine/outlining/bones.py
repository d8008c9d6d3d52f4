"""Share the network's spine out among the vertebrae and the sacrum."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from neurospine.images import Mask
from neurospine.images.boxes import overlap, widened
from neurospine.images.grid import Floats
from neurospine.spine.levels import L1, L5, L6, SACRUM
from neurospine.spine.outlining.chain import depths_along_spine, fit_chain
from neurospine.spine.outlining.survey import Survey

_NOBODY = 0
_MIN_SLIVER_ML, _MIN_FRAGMENT_ML, _MIN_SPINE_ML, _MIN_LONE_SACRUM_ML = 0.3, 0.1, 3.0, 20.0
_AGREEING_GAPS, _BEYOND_GAPS, _AGREEING_BESIDE_MM = 0.15, 0.45, 12.0


@dataclass(frozen=True)
class Bone:
    """A vertebra that has no name yet. `trust`, from 0 to 1, is low for a sliver or for scattered votes."""

    mask: Mask
    voted_level: float
    trust: float


@dataclass(frozen=True)
class Column:
    """The vertebrae from the head down. `sacral_ml` is how much the network itself took for sacrum."""

    vertebrae: list[Bone]
    sacrum: Mask
    sacral_ml: float = 0.0


def voted_first_level(vertebrae: list[Bone]) -> float:
    """The top vertebra's level, fractional, on the evidence of them all."""
    firsts = [bone.voted_level - index for index, bone in enumerate(vertebrae)]
    return float(np.average(firsts, weights=[bone.trust + 1e-6 for bone in vertebrae]))


def separate(survey: Survey) -> Column:
    """The bones on the survey's grid. There are none unless the votes agree on a vertebra or a sacrum."""
    grid, sacral = survey.grid, survey.sacral >= 0.5
    vote_ml = grid.voxel_volume_mm3 / 1000
    sacral_ml = np.count_nonzero(sacral) * vote_ml
    if np.count_nonzero(~sacral) * vote_ml >= _MIN_SPINE_ML:
        votes = _Votes(survey)
        if len(votes.centres_mm):
            return votes.column(sacral_ml)
    lone = np.zeros(grid.shape, bool)
    lone[tuple(survey.voxels.T)] = sacral_ml >= _MIN_LONE_SACRUM_ML
    return Column([], Mask.from_array(lone, grid), sacral_ml)


class _Votes:
    """Each voxel's owner is 1 for the top vertebra, 2 for the next and so on, or `SACRUM`."""

    def __init__(self, survey: Survey) -> None:
        self._survey, self._vertebral = survey, survey.sacral < 0.5
        self._vote_ml = survey.grid.voxel_volume_mm3 / 1000
        self._depths_mm, self._beside_mm = np.full((2, len(survey.votes)), np.inf)
        depths, beside = depths_along_spine(survey.votes[self._vertebral] * survey.grid.voxel_mm)
        self._depths_mm[self._vertebral], self._beside_mm[self._vertebral] = depths, beside
        self._at_end = survey.at_end
        chain = fit_chain(depths, survey.levels[self._vertebral], self._vote_ml)
        self.centres_mm, self._gaps_mm = chain.centres_mm, chain.gaps_mm

    def column(self, sacral_ml: float) -> Column:
        self._add_sliver(0)
        self._add_sliver(-1)
        nearest = np.searchsorted((self.centres_mm[1:] + self.centres_mm[:-1]) / 2, self._depths_mm)
        astray = (self._depths_mm - self.centres_mm[nearest]) / self._gaps_mm[nearest]
        agrees = (np.abs(astray) < _AGREEING_GAPS) & (self._beside_mm < _AGREEING_BESIDE_MM)
        owners = np.where(self._vertebral, nearest + 1, SACRUM).astype(np.uint8)
        bones = self._bones(owners, agrees, self._map(owners))
        last_level = voted_first_level(bones) + len(bones) - 1
        if last_level > L1 + 1:
            last = owners[self._vertebral].max()
            if self._is_top_of_sacrum(bones, owners == last, agrees, sacral_ml):
                owners[owners == last], last = SACRUM, last - 1
            if np.count_nonzero(owners == SACRUM) * self._vote_ml >= _MIN_SPINE_ML:
                # Sacral voxels have no centre to vote for, and scatter below the last vertebra's.
                owners[(owners == last) & (astray > _AGREEING_GAPS)] = SACRUM
        else:  # No sacrum lies this high.
            owners[~self._vertebral] = self._nearest_by_height(~self._vertebral, owners)
        owner_map = self._tidied(owners, agrees)
        sacrum = Mask.from_array(owner_map == SACRUM, self._survey.grid)
        return Column(self._bones(owners, agrees, owner_map), sacrum, min(sacral_ml, sacrum.volume_ml))

    def _add_sliver(self, end: int) -> None:
        """The scan's end leaves too little of a vertebra for a pile, but its votes point beyond the chain."""
        outwards = (self._depths_mm - self.centres_mm[end]) / self._gaps_mm[end] * (1 if end else -1)
        beyond = self._vertebral & (outwards > _BEYOND_GAPS) & (outwards < 2)
        is_sliver = (
            np.count_nonzero(beyond) * self._vote_ml >= _MIN_SLIVER_ML and self._at_end[beyond].mean() > 0.05
        )
        if is_sliver and len(self.centres_mm) < L6:
            gaps = max(float(np.median(outwards[beyond])), 2 * _BEYOND_GAPS) * (1 if end else -1)
            place = len(self.centres_mm) if end else 0
            self.centres_mm = np.insert(
                self.centres_mm, place, self.centres_mm[end] + gaps * self._gaps_mm[end]
            )
            self._gaps_mm = np.insert(self._gaps_mm, place, self._gaps_mm[end])

    def _is_top_of_sacrum(
        self, bones: list[Bone], last: NDArray[np.bool_], agrees: NDArray[np.bool_], sacral_ml: float
    ) -> bool:
        """The top of the sacrum can pass for one more vertebra, above all when the rest is out of view."""
        if len(bones) < 2:
            return False
        scattered, small = agrees[last].mean() < 0.6, bones[-1].mask.count < 0.4 * bones[-2].mask.count
        if sacral_ml >= _MIN_SPINE_ML and (scattered or small):
            return True
        level_above = voted_first_level(bones[:-1]) + len(bones) - 2
        return bool(self._at_end[last].any() and level_above > L5 - (0.7 if scattered else 0.5))

    def _nearest_by_height(self, chosen: NDArray[np.bool_], owners: NDArray[np.uint8]) -> Floats:
        heights = self._survey.voxels[:, 0]
        order = np.argsort(heights[~chosen], kind="stable")
        return np.round(np.interp(heights[chosen], heights[~chosen][order], owners[~chosen][order]))

    def _map(self, values: NDArray[np.generic]) -> NDArray[np.uint8]:
        dense = np.zeros(self._survey.grid.shape, np.uint8)
        dense[tuple(self._survey.voxels.T)] = values
        return dense

    def _bones(
        self, owners: NDArray[np.uint8], agrees: NDArray[np.bool_], owner_map: NDArray[np.uint8]
    ) -> list[Bone]:
        bones = []
        for owner, box in enumerate(ndimage.find_objects(owner_map, L6), 1):
            if box and (own := owners == owner).any():
                trust = agrees[own].mean() * (0.25 if self._at_end[own].mean() > 0.02 else 1)
                mask = Mask.from_array(owner_map[box] == owner, self._survey.grid, box)
                bones.append(Bone(mask, float(np.median(self._survey.levels[own])), float(trust)))
        return bones

    def _tidied(self, owners: NDArray[np.uint8], agrees: NDArray[np.bool_]) -> NDArray[np.uint8]:
        """A fragment with stray votes goes to the bone that it touches most, if there is one."""
        owner_map, agreeing, at_end = self._map(owners), self._map(agrees), self._map(self._at_end)
        grid, strays = self._survey.grid, []
        for owner, box in enumerate(ndimage.find_objects(owner_map), 1):
            for part in Mask.from_array(owner_map[box] == owner, grid, box).parts()[1:] if box else []:
                cut_off = owner in (owners.min(), owners.max()) and at_end[part.box][part.voxels].any()
                convincing = cut_off or agreeing[part.box][part.voxels].mean() > 0.5
                if not convincing or part.volume_ml < _MIN_FRAGMENT_ML:
                    strays.append((part, owner))
        for part, _ in strays:
            owner_map[part.box][part.voxels] = _NOBODY
        for part, owner in strays:
            box = overlap(widened(part.box, 1), grid.box)
            touched = owner_map[box][ndimage.binary_dilation(part.within(box))]
            if touched.any():
                owner_map[part.box][part.voxels] = np.bincount(touched)[1:].argmax() + 1
            elif owner == SACRUM and part.volume_ml >= _MIN_FRAGMENT_ML:  # The coccyx.
                owner_map[part.box][part.voxels] = SACRUM
        return owner_map
