"""Methods that learn the lesion's look from the two kinds of seed."""

import warnings
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit, logit

from neurospine.classic.seeded.patch import Patch, Values

_NEIGHBOUR_COUNT = 9
_MEAN_FIELD_ROUNDS = 10
_CRF_COUPLING = 1.5


def nearest_neighbours(patch: Patch) -> Values:
    rows, is_lesion = patch.examples
    rows, first, weights = np.unique(rows, return_index=True, return_counts=True)
    ranks = list(range(1, min(_NEIGHBOUR_COUNT, len(rows)) + 1))
    tree = KDTree(patch.features[rows])
    nearest = tree.query(patch.features[patch.tissue.ravel()], ranks, eps=1, workers=-1)[1]
    return _in_tissue(patch, np.average(is_lesion[first][nearest], 1, weights[nearest]))


def conditional_random_field(patch: Patch) -> Values:
    """Mean field over the neighbours' vote, under a Potts coupling that weakens across edges."""
    belief = nearest_neighbours(patch)
    belief[patch.inside], belief[patch.outside] = 1, 0
    unary = logit(belief.clip(0.05, 0.95))
    couplings = {}
    for axis in np.flatnonzero(np.array(belief.shape) > 1):
        step = (np.diff(patch.values, axis=axis + 1) ** 2).sum(0)
        closeness = float(patch.grid.voxel_mm.min() / patch.grid.voxel_mm[axis])
        couplings[axis] = _CRF_COUPLING * closeness * np.exp(-step / (2 * step.mean() + 1e-6))
    for _ in range(_MEAN_FIELD_ROUNDS):
        field, spin = unary.copy(), 2 * belief - 1
        for axis, coupling in couplings.items():
            before, after = ((*[slice(None)] * axis, side) for side in (slice(-1), slice(1, None)))
            field[before] += coupling * spin[after]
            field[after] += coupling * spin[before]
        belief = expit(field)
    return belief


def support_vector_machine(patch: Patch) -> Values:
    from sklearn.svm import SVC

    return expit(_in_tissue(patch, _fitted(SVC(C=3), patch).decision_function(_tissue_features(patch))))


def random_forest(patch: Patch) -> Values:
    from sklearn.ensemble import RandomForestClassifier

    return _probability(RandomForestClassifier(30, min_samples_leaf=3, random_state=0), patch)


def perceptron(patch: Patch) -> Values:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # It is stopped early.
        return _probability(MLPClassifier([16], solver="lbfgs", alpha=1, max_iter=60, random_state=0), patch)


def _fitted(classifier: Any, patch: Patch) -> Any:
    rows, is_lesion = patch.examples
    return classifier.fit(patch.features[rows], is_lesion)


def _probability(classifier: Any, patch: Patch) -> Values:
    return _in_tissue(patch, _fitted(classifier, patch).predict_proba(_tissue_features(patch))[:, 1])


def _tissue_features(patch: Patch) -> Values:
    return patch.features[patch.tissue.ravel()]


def _in_tissue(patch: Patch, values: Values) -> Values:
    spread = np.zeros(patch.grid.shape, np.float32)
    spread[patch.tissue] = values
    return spread
