"""The three ways to estimate the classes. Each returns a mixture that fits no worse than its start."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from neurospine.classic.hmrf.mixture import Mixture, Sample
from neurospine.errors import InputError
from neurospine.images.grid import Floats

Estimator = Callable[[Sample, Mixture, Generator], Mixture]

_EM_STEPS, _EM_TOLERANCE = 200, 1e-6
_CLONES_BY_RANK, _GENERATIONS, _NEWCOMER_EVERY, _FIRST_REACH = (8, 5, 4, 3), 80, 12, 0.4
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
    """Clone the candidates, the better ones more, and mutate the clones. The best clone succeeds its parent.

    Now and then the worst candidate makes way for a newcomer.
    """
    population = start[None].joined(_relocated(start, sample, len(_CLONES_BY_RANK) - 1, random))
    misfits = sample.misfit(population)
    parents = np.repeat(np.arange(len(misfits)), _CLONES_BY_RANK)
    reach = np.full(len(misfits), _FIRST_REACH)
    for generation in range(1, _GENERATIONS):
        order = np.argsort(misfits, kind="stable")
        population, misfits, reach = population[order], misfits[order], reach[order]
        if generation % _NEWCOMER_EVERY == 0:
            population = population[np.arange(len(misfits) - 1)].joined(
                _relocated(population[0], sample, 1, random)
            )
            misfits[-1], reach[-1] = sample.misfit(population[-1]), _FIRST_REACH / 2
        clones = _mutated(population[parents], sample, reach[parents], random)
        rivals = np.concatenate([misfits, sample.misfit(clones)])
        lines = np.concatenate([np.arange(len(misfits)), parents])
        heirs = np.where(lines == np.arange(len(misfits))[:, None], rivals, np.inf).argmin(1)
        reach *= np.where(heirs < len(misfits), 0.8, 1.15)  # Smaller steps when none was an advance.
        population, misfits = population.joined(clones)[heirs], rivals[heirs]
    return population[int(misfits.argmin())]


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
    """Candidates that each have one class moved: to where some of the values are, or into half another."""
    candidates = mixture[None][np.zeros(count, np.intp)]
    classes = len(mixture.means)
    moved = np.arange(count), random.integers(classes, size=count)
    odds = np.sqrt(sample.shares)  # Small classes are the ones that get missed.
    candidates.means[moved] = random.choice(sample.values, count, p=odds / odds.sum())
    candidates.deviations[moved] = sample.spread * random.uniform(0.1, 1, count) / classes
    candidates.weights[moved] = 1 / classes
    rows = np.arange(0, count, 2)
    halved = (moved[1][rows] + random.integers(1, classes, len(rows))) % classes
    for side, half in (-1, halved), (1, moved[1][rows]):  # The halves keep the whole's mean and variance.
        candidates.means[rows, half] = mixture.means[halved] + side * 0.7 * mixture.deviations[halved]
        candidates.deviations[rows, half] = 0.7 * mixture.deviations[halved]
        candidates.weights[rows, half] = mixture.weights[halved] / 2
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
