"""Alternate between estimating the classes and labelling the voxels."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from neurospine.classic.hmrf.estimators import DEFAULT_METHOD, ESTIMATORS, Estimator, check_method
from neurospine.classic.hmrf.field import LEVELS, OUTSIDE, Field
from neurospine.classic.hmrf.mixture import Mixture
from neurospine.errors import InputError
from neurospine.parallel import in_threads
from neurospine.progress import Progress, silent

MAX_CLASSES = 16

_ESTIMATION_VOXELS = 1_000_000
_SLAB_VOXELS, _SLAB_OVERLAP = 1 << 23, 2
_RANGE_PERCENTILES = 0.05, 99.95
_SETTLED_DEVIATIONS = 0.05


@dataclass(frozen=True)
class Labelling:
    """Each voxel's class, and the classes in the image's own units."""

    labels: NDArray[np.uint8]
    mixture: Mixture


def fit(
    values: NDArray[np.generic],
    spacing_mm: ArrayLike,
    classes: int,
    *,
    method: str = DEFAULT_METHOD,
    smoothing: float = 1.0,
    where: NDArray[np.bool_] | None = None,
    log_prior: NDArray[np.float32] | None = None,
    edges: NDArray[np.float32] | None = None,
    rounds: int = 4,
    seed: int = 0,
    progress: Progress = silent,
) -> Labelling:
    """Label a 2D or 3D array of finite values. The same arguments always give the same labels.

    `spacing_mm` is in the array's order, and `smoothing` is the Potts penalty between the closest
    neighbours. `edges`, from 0 to 1, weakens it. Only the voxels of `where` are modelled.

    With `log_prior`, which is (class, *shape), the classes keep its order and other voxels get its
    likeliest class. Without, the classes come darkest first and other voxels are `OUTSIDE`.
    Estimation and MAP alternate up to `rounds` times.
    """
    estimator, random = ESTIMATORS[check_method(method)], np.random.default_rng(seed)
    if not 2 <= classes <= MAX_CLASSES:
        raise InputError(f"The number of classes is {classes}. Choose from 2 to {MAX_CLASSES}.")
    free = np.ones(values.shape, bool) if where is None else where
    if not free.any():
        raise InputError("There are no voxels to label. Choose a region inside the image.")
    progress(0, "Estimating the classes")
    slices, sliced_mm = _some_slices(free, np.asarray(spacing_mm, float))
    low, step = _grey_scale(values[slices][free[slices]])

    def field_of(part: tuple[slice, ...], part_mm: ArrayLike = spacing_mm) -> Field:
        levels, own_edges = _as_levels(values[part], low, step), None if edges is None else edges[part]
        return Field(levels, part_mm, smoothing, free[part], log_prior, own_edges)

    if log_prior is not None:
        field = field_of(())
        mixture = _alternate(field, field.histogram().blank_start(classes), estimator, rounds, random)
        return Labelling(field.labels, mixture.rescaled(step, low))
    field = field_of(slices, sliced_mm)
    histogram = field.histogram()
    mixture = estimator(histogram, histogram.even_start(classes), random)
    field.start_from(mixture)
    field.settle(mixture)
    mixture = _alternate(field, mixture, estimator, rounds - 1, random)
    progress(0.5, "Labelling the voxels")
    if field.labels.shape == values.shape:
        ranks = np.full(OUTSIDE + 1, OUTSIDE, np.uint8)
        ranks[np.argsort(mixture.means)] = np.arange(classes)
        labels = ranks[field.labels]
    else:
        labels = _labelled_in_slabs(field_of, values.shape, mixture.darkest_first())
    return Labelling(labels, mixture.darkest_first().rescaled(step, low))


def _labelled_in_slabs(
    field_of: Callable[[tuple[slice, ...]], Field], shape: tuple[int, ...], mixture: Mixture
) -> NDArray[np.uint8]:
    """A label depends only on voxels close by, so slabs that overlap can be settled apart."""
    labels = np.empty(shape, np.uint8)
    depth = 2 * max(_SLAB_VOXELS // math.prod(shape[1:]) // 2, _SLAB_OVERLAP)  # Even keeps the chequerboard.

    def settle(start: int) -> None:
        first = max(start - _SLAB_OVERLAP, 0)
        field = field_of((slice(first, start + depth + _SLAB_OVERLAP),))
        field.start_from(mixture)
        field.settle(mixture)
        labels[start : start + depth] = field.labels[start - first :][:depth]

    in_threads(settle, range(0, shape[0], depth))
    return labels


def _alternate(
    field: Field, mixture: Mixture, estimator: Estimator, rounds: int, random: Generator
) -> Mixture:
    voxels = field.draw(random)
    for _ in range(rounds):
        sample = field.sample(voxels, len(mixture.means))
        previous, mixture = mixture, estimator(sample, mixture, random)
        # A sample with neighbours leaves the weights out of the search.
        mixture = Mixture(mixture.means, mixture.deviations, sample.em_step(mixture)[0].weights)
        field.settle(mixture)
        if np.all(np.abs(mixture.means - previous.means) < _SETTLED_DEVIATIONS * mixture.deviations):
            break
    return mixture


def _some_slices(
    free: NDArray[np.bool_], spacing_mm: NDArray[np.float64]
) -> tuple[tuple[slice, ...], NDArray[np.float64]]:
    """Evenly spaced slices that are enough to estimate on, and their spacing."""
    axis = int(np.argmax(spacing_mm * (np.array(free.shape) > 1)))
    every = math.ceil(np.count_nonzero(free) / _ESTIMATION_VOXELS)
    filled = free.any(axis=tuple(other for other in range(free.ndim) if other != axis))
    slices = (*[slice(None)] * axis, slice(int(filled.argmax()) % every, None, every))
    return slices, np.where(np.arange(free.ndim) == axis, every, 1) * spacing_mm


def _grey_scale(values: NDArray[np.generic]) -> tuple[float, float]:
    """The value of level 0 and the step between levels. A few outliers, such as metal, are clipped."""
    some = values[:: max(1, len(values) // 100_000)].astype(float)
    low, high = np.percentile(some, _RANGE_PERCENTILES).tolist()
    if low == high:
        low, high = some.min(), some.max()
    step = (high - low) / (LEVELS - 1) or 1.0
    # Whole steps keep whole values from bunching into a comb.
    return (round(low), math.ceil(step)) if values.dtype.kind in "iu" and step > 0.5 else (low, step)


def _as_levels(values: NDArray[np.generic], low: float, step: float) -> NDArray[np.uint8]:
    levels = np.empty(values.shape, np.uint8)
    for index, layer in enumerate(values):  # One at a time, they stay in the cache.
        scaled = np.subtract(layer, low - step / 2, dtype=np.float32) / np.float32(step)
        levels[index] = scaled.clip(0, LEVELS - 1)
    return levels
