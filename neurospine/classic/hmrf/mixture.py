"""Gaussian classes, and how well they explain a sample of intensities."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from neurospine.images.grid import Floats

_TINY = 1e-12


@dataclass(frozen=True)
class Mixture:
    """The last axis of each field runs over the classes. An axis before it holds rival candidates."""

    means: Floats
    deviations: Floats
    weights: Floats

    def costs(self, values: Floats) -> Floats:
        """Minus the log density of each value in each class, up to a constant: (..., class, value)."""
        scores = (values - self.means[..., None]) / self.deviations[..., None]
        return scores * scores / 2 + np.log(self.deviations)[..., None]

    def rescaled(self, scale: float, offset: float) -> Self:
        """The same classes, for values that were multiplied by `scale` and had `offset` added."""
        return type(self)(self.means * scale + offset, self.deviations * scale, self.weights)

    def darkest_first(self) -> Self:
        return self[np.argsort(self.means)]

    def joined(self, other: Self) -> Self:
        """These candidates, then the others."""
        return type(self)(
            np.vstack([self.means, other.means]),
            np.vstack([self.deviations, other.deviations]),
            np.vstack([self.weights, other.weights]),
        )

    def __getitem__(self, index: int | NDArray[np.intp] | None) -> Self:
        return type(self)(self.means[index], self.deviations[index], self.weights[index])


@dataclass(frozen=True)
class Sample:
    """What the estimators see in place of the image: a histogram, or a few voxels.

    `shares` add up to 1. `log_prior` is (class, value): what each voxel's place and neighbours say of
    it. A histogram has none, and a mixture's own weights stand in.
    """

    values: Floats
    shares: Floats
    min_deviation: float
    log_prior: Floats | None = None

    @property
    def spread(self) -> float:
        """The standard deviation of all values."""
        variance = self.shares @ (self.values - self.shares @ self.values) ** 2
        return max(float(np.sqrt(variance)), self.min_deviation)

    def even_start(self, classes: int) -> Mixture:
        """Equal classes spread evenly over the range of the values, in the usual way."""
        width = np.ptp(self.values) / classes
        return Mixture(
            self.values.min() + (np.arange(classes) + 0.5) * width,
            np.full(classes, max(width / 2, self.min_deviation)),
            np.full(classes, 1 / classes),
        )

    def blank_start(self, classes: int) -> Mixture:
        """Classes that are all alike, so that at first only a prior tells them apart."""
        return Mixture(*np.outer([self.shares @ self.values, self.spread, 1 / classes], np.ones(classes)))

    def misfit(self, mixture: Mixture) -> Floats:
        """The mean negative log likelihood of each candidate, which every estimator lowers."""
        return self._expectation(mixture)[1]

    def em_step(self, mixture: Mixture) -> tuple[Mixture, Floats]:
        """A mixture that fits no worse, and the misfit of the one given."""
        memberships, misfit = self._expectation(mixture)
        weights = memberships @ self.shares
        held = weights > _TINY  # A class that explains nothing stays where it is.
        weights = weights.clip(_TINY)
        means = np.where(held, memberships @ (self.shares * self.values) / weights, mixture.means)
        variances = memberships @ (self.shares * self.values**2) / weights - means**2
        deviations = np.where(held, np.sqrt(variances.clip(self.min_deviation**2)), mixture.deviations)
        return Mixture(means, deviations, weights), misfit

    def _expectation(self, mixture: Mixture) -> tuple[Floats, Floats]:
        log_prior = np.log(mixture.weights)[..., None] if self.log_prior is None else self.log_prior
        log_joint = log_prior - mixture.costs(self.values)
        highest = log_joint.max(-2, keepdims=True)
        joint = np.exp((log_joint - highest).clip(-60))  # Underflow is slow.
        total = joint.sum(-2, keepdims=True)
        return joint / total, -(np.log(total) + highest)[..., 0, :] @ self.shares
