"""The labels, their posterior energy, and lowering it."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from neurospine.classic.hmrf.mixture import Mixture, Sample
from neurospine.images.grid import Floats

LEVELS = 256
OUTSIDE = 255
"""The label of a voxel that takes no part."""

Indices = NDArray[np.intp]

_MIN_DEVIATION_LEVELS = 1.0
_SAMPLE_VOXELS = 1024
_CHUNK_VOXELS = 1 << 16
_MAX_OUTLIER_SHARE = 0.002
_MIN_GAIN = 1e-4


class Field:
    """Labels for an image of `LEVELS` grey levels, in any number of dimensions.

    The energy is each free voxel's Gaussian cost less its `log_prior`, plus a penalty for each pair of
    face neighbours that disagree: `smoothing` along the finest axis, and less as they lie further apart.
    Where either lies on one of the `edges`, a map from 0 to 1, the penalty falls towards nothing.
    Voxels that are not `free` keep the prior's likeliest class, or without a prior are `OUTSIDE`.
    """

    def __init__(
        self,
        levels: NDArray[np.uint8],
        spacing_mm: ArrayLike,
        smoothing: float,
        free: NDArray[np.bool_],
        log_prior: NDArray[np.float32] | None = None,
        edges: NDArray[np.float32] | None = None,
    ) -> None:
        # Odd sides make a flat index's parity its colour on a chequerboard.
        self._padding = [(1, 2 - side % 2) for side in levels.shape]
        self._shape = tuple(side + 3 - side % 2 for side in levels.shape)
        self._inner = tuple(slice(1, side + 1) for side in levels.shape)
        self._levels, self._free = self._flat(levels), self._flat(free)
        self._log_prior = None if log_prior is None else np.stack([self._flat(each) for each in log_prior])
        self._flatness = None if edges is None else self._flat(1 - edges)
        self._labels = np.full(self._levels.shape, OUTSIDE, np.uint8)
        if log_prior is not None:
            self.labels[...] = _lowest(-log_prior)
        axes = np.array(levels.shape) > 1
        spacing = np.asarray(spacing_mm, float)[axes]
        self._strides = np.array(self._labels.reshape(self._shape).strides)[axes].tolist()
        self._penalties = (smoothing * min(spacing, default=1) / spacing).astype(np.float32)

    @property
    def labels(self) -> NDArray[np.uint8]:
        return self._labels.reshape(self._shape)[self._inner]

    def histogram(self) -> Sample:
        counts = np.bincount(self._levels[self._free], minlength=LEVELS)
        for end in 0, -1:  # A few clipped outliers pile up here, and would pass for a narrow class.
            counts[end] *= counts[end] > _MAX_OUTLIER_SHARE * counts.sum()
        levels = np.flatnonzero(counts)
        return Sample(levels.astype(float), counts[levels] / counts.sum(), _MIN_DEVIATION_LEVELS)

    def draw(self, random: Generator) -> Indices:
        """A few free voxels, for `sample`."""
        voxels = np.flatnonzero(self._free)
        return random.choice(voxels, min(len(voxels), _SAMPLE_VOXELS), replace=False)

    def sample(self, voxels: Indices, classes: int) -> Sample:
        """Some voxels, with the class probabilities that the prior and their neighbours give them."""
        support = self._support(voxels, classes).astype(float)
        return Sample(
            self._levels[voxels].astype(float),
            np.full(len(voxels), 1 / len(voxels)),
            _MIN_DEVIATION_LEVELS,
            support - np.logaddexp.reduce(support),
        )

    def start_from(self, mixture: Mixture) -> None:
        """Give each free voxel the class that its grey level alone suggests."""
        likeliest = _lowest(_cost_table(mixture) - np.log(mixture.weights)[:, None])
        np.copyto(self._labels, _looked_up(likeliest, self._levels), where=self._free)

    def energy(self, mixture: Mixture) -> float:
        voxels = np.flatnonzero(self._free)
        labels = self._labels[voxels]
        energy = _cost_table(mixture)[labels, self._levels[voxels]].sum(dtype=float)
        if self._log_prior is not None:
            energy -= self._log_prior[labels, voxels].sum(dtype=float)
        for stride, penalty in zip(self._strides, self._penalties.tolist(), strict=True):
            here, there = self._labels[:-stride], self._labels[stride:]
            pairs = np.flatnonzero((here != there) & (np.maximum(here, there) != OUTSIDE))
            energy += penalty * np.broadcast_to(self._bonds(pairs, stride), pairs.shape).sum(dtype=float)
        return float(energy)

    def settle(self, mixture: Mixture, max_steps: int = 60) -> None:
        """Lower the energy by iterated conditional modes, towards the MAP labels.

        A step updates one colour of a chequerboard. No two of its voxels are neighbours, so no step can
        raise the energy. A voxel is looked at again only when a neighbour has changed.
        """
        costs = _cost_table(mixture)
        pending = self._unsettled(costs)
        voxels = np.flatnonzero(pending[::2]) * 2
        for _ in range(max_steps):
            pending[voxels] = False
            for start in range(0, len(voxels), _CHUNK_VOXELS):
                changed = self._update(voxels[start : start + _CHUNK_VOXELS], costs)
                for stride in self._strides:
                    pending[changed - stride] = pending[changed + stride] = True
            pending &= self._free
            voxels = np.flatnonzero(pending)
            if not len(voxels):
                break

    def _unsettled(self, costs: NDArray[np.float32]) -> NDArray[np.bool_]:
        """All but the voxels that have their level's best class, and neighbours that agree."""
        if self._log_prior is not None:
            return self._free.copy()
        unsettled = _looked_up(_lowest(costs), self._levels) != self._labels
        for stride in self._strides:
            differs = self._labels[:-stride] != self._labels[stride:]
            unsettled[:-stride] |= differs
            unsettled[stride:] |= differs
        return unsettled & self._free

    def _update(self, voxels: Indices, costs: NDArray[np.float32]) -> Indices:
        """Give voxels their best class, and return those that changed."""
        energies = costs.take(self._levels[voxels], axis=1) - self._support(voxels, len(costs))
        present = np.take_along_axis(energies, self._labels[voxels][None], 0)[0]
        gains = energies.min(0) < present - _MIN_GAIN
        self._labels[voxels[gains]] = _lowest(energies[:, gains])
        return voxels[gains]

    def _support(self, voxels: Indices, classes: int) -> NDArray[np.float32]:
        """What the prior and the neighbours take off each class's energy: (class, voxel)."""
        support = np.zeros((classes, len(voxels)), np.float32)
        each_class = np.arange(classes, dtype=np.uint8)[:, None]
        for stride, penalty in zip(self._strides, self._penalties, strict=True):
            for step in -stride, stride:
                support += (self._labels[voxels + step] == each_class) * (penalty * self._bonds(voxels, step))
        if self._log_prior is not None:
            support += self._log_prior.take(voxels, axis=1)
        return support

    def _bonds(self, voxels: Indices, step: int) -> NDArray[np.float32] | float:
        """The share of the penalty that ties each voxel to one of its neighbours."""
        return (
            1.0
            if self._flatness is None
            else np.minimum(self._flatness[voxels], self._flatness[voxels + step])
        )

    def _flat(self, array: NDArray[np.generic]) -> NDArray:  # type: ignore[type-arg]
        return np.pad(array, self._padding).ravel()


def _cost_table(mixture: Mixture) -> NDArray[np.float32]:
    return mixture.costs(np.arange(LEVELS, dtype=float)).astype(np.float32)


def _looked_up(table: NDArray[np.uint8], levels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """`table[levels]`, without NumPy's widening of every index to eight bytes."""
    return np.frombuffer(levels.tobytes().translate(table.tobytes()), np.uint8)


def _lowest(energies: Floats | NDArray[np.float32]) -> NDArray[np.uint8]:
    """`argmin` over the first axis, which is several times slower when that axis is short."""
    labels, lowest = np.zeros(energies.shape[1:], np.uint8), energies[0]
    for label, energy in enumerate(energies[1:], 1):
        np.putmask(labels, energy < lowest, label)
        lowest = np.minimum(lowest, energy)
    return labels
