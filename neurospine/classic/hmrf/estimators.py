"""The three ways to estimate the classes. Each returns a mixture that fits no worse than its start."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from neurospine.classic.hmrf.mixture import Mixture, Sample
from neurospine.errors import InputError
from neurospine.images.grid import Floats

Estimator = Callable[[Sample, Mixture, Generator], Mixture]

_EM_STEPS, _EM_TOLERANCE = 200, 1e-6
_POPULATION, _CLONES, _GENERATIONS = 6, 24, 80
_TEMPERATURES = np.geomspace(0.1, 0.001, 12)
_PROPOSALS, _EM_STEPS_PER_PROPOSAL = 6, 5


def expectation_maximisation(sample: Sample, start: Mixture, random: Generator) -> Mixture:
    """Climb to the nearest optimum."""
    mixture, previous = start, np.inf
    for _ in range(_EM_STEPS):
        mixture, misfit = sample.em_step(mixture)
        if previous - misfit < _EM_TOLERANCE:
            break
        previous = float(misfit)
    return mixture


def clonal_selection(sample: Sample, start: Mixture, random: Generator) -> Mixture:
    """Keep the best candidates, clone them and mutate the clones. Better ones get more clones."""
    population = start[None].joined(_relocated(start, sample, _POPULATION - 1, random))
    misfits = sample.misfit(population)
    for reach in np.geomspace(0.5, 0.01, _GENERATIONS):
        ranks = (_POPULATION * random.random(_CLONES) ** 2).astype(np.intp)
        clones = _mutated(population[np.argsort(misfits)[ranks]], sample, reach * (1 + ranks / 2), random)
        clones = clones.joined(_relocated(population[int(misfits.argmin())], sample, 2, random))
        misfits = np.concatenate([misfits, sample.misfit(clones)])
        fittest = np.argsort(misfits, kind="stable")[:_POPULATION]
        population, misfits = population.joined(clones)[fittest], misfits[fittest]
    return population[0]


def annealed_em(sample: Sample, start: Mixture, random: Generator) -> Mixture:
    """Jump, climb by EM, and accept even a worse landing while hot. The best one seen is remembered."""
    best = current = expectation_maximisation(sample, start, random)
    best_misfit = current_misfit = float(sample.misfit(current))
    for temperature in _TEMPERATURES:
        proposals = _relocated(current, sample, _PROPOSALS, random)
        for _ in range(_EM_STEPS_PER_PROPOSAL):
            proposals, _ = sample.em_step(proposals)
        misfits = sample.misfit(proposals)
        if misfits.min() - current_misfit < temperature * random.exponential():
            current, current_misfit = proposals[int(misfits.argmin())], float(misfits.min())
        if current_misfit < best_misfit:
            best, best_misfit = current, current_misfit
    return expectation_maximisation(sample, best, random)


ESTIMATORS: dict[str, Estimator] = {
    "hmrf-em": expectation_maximisation,
    "ehmrf": clonal_selection,
    "hmrf-msa-em": annealed_em,
}
METHOD_TITLES = {"hmrf-em": "HMRF-EM", "ehmrf": "eHMRF", "hmrf-msa-em": "HMRF-MSA-EM"}
DEFAULT_METHOD = "hmrf-msa-em"


def check_method(method: str) -> str:
    """A method's name, however it was typed."""
    name = "-".join(method.lower().replace("_", " ").split())
    if name not in ESTIMATORS:
        raise InputError(f"There is no method {method!r}. Choose {', '.join(ESTIMATORS)}.")
    return name


def _relocated(mixture: Mixture, sample: Sample, count: int, random: Generator) -> Mixture:
    """Candidates that each have one class moved to where some of the values are."""
    candidates = mixture[None][np.zeros(count, np.intp)]
    classes = len(mixture.means)
    moved = np.arange(count), random.integers(classes, size=count)
    odds = np.sqrt(sample.shares)  # Small classes are the ones that get missed.
    candidates.means[moved] = random.choice(sample.values, count, p=odds / odds.sum())
    candidates.deviations[moved] = sample.spread * random.uniform(0.1, 1, count) / classes
    candidates.weights[moved] = 1 / classes
    return _valid(candidates, sample)


def _mutated(clones: Mixture, sample: Sample, reach: Floats, random: Generator) -> Mixture:
    steps = random.standard_normal((3, *clones.means.shape)) * reach[:, None]
    return _valid(
        Mixture(
            clones.means + steps[0] * clones.deviations,
            clones.deviations * np.exp(steps[1] / 2),
            clones.weights * np.exp(steps[2] / 2),
        ),
        sample,
    )


def _valid(candidates: Mixture, sample: Sample) -> Mixture:
    return Mixture(
        candidates.means,
        candidates.deviations.clip(sample.min_deviation),
        candidates.weights / candidates.weights.sum(-1, keepdims=True),
    )
