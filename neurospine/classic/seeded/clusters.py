"""Methods that group the voxels unaided. The seeds then say which groups are lesion."""

import numpy as np
from scipy.cluster.vq import kmeans, vq
from scipy.spatial.distance import cdist

from neurospine.classic import hmrf
from neurospine.classic.seeded.patch import Patch, Values

_CLUSTER_COUNT = 10
_ROUNDS = 15
_FUZZINESS = 1.5
_MRF_CLASS_COUNT = 4
_MAP_SIDE = 6


def k_means(patch: Patch) -> Values:
    return patch.lesion_share(vq(patch.features, _k_means_centres(patch))[0])


def fuzzy_c_means(patch: Patch) -> Values:
    """Bezdek's iteration. Each voxel belongs to the lesion as far as it belongs to the lesion's clusters."""

    def memberships(features: Values) -> Values:
        closeness = (cdist(features, centres, "sqeuclidean") + 1e-6) ** (-1 / (_FUZZINESS - 1))
        return closeness / closeness.sum(1, keepdims=True)

    sample, centres = _sample(patch), _k_means_centres(patch)
    for _ in range(_ROUNDS):
        weights = memberships(sample) ** _FUZZINESS
        centres = weights.T @ sample / weights.sum(0)[:, None]
    belonging = memberships(patch.features)
    rows, is_lesion = patch.examples
    return belonging @ (is_lesion @ belonging[rows] / belonging[rows].sum(0))


def markov_random_field(patch: Patch) -> Values:
    fitted = hmrf.fit(patch.contrast, patch.grid.voxel_mm, _MRF_CLASS_COUNT, where=patch.tissue)
    return patch.lesion_share(fitted.labels)


def self_organising_map(patch: Patch) -> Values:
    """Kohonen's batch rule on a square map whose neighbourhood shrinks."""
    sample = _sample(patch)
    places = np.argwhere(np.ones((_MAP_SIDE, _MAP_SIDE)))
    apart = cdist(places, places, "sqeuclidean")
    units = sample[:: len(sample) // len(places)][: len(places)]
    for radius in np.geomspace(_MAP_SIDE / 2, 0.4, _ROUNDS):
        pull = np.exp(-apart / (2 * radius**2))[:, vq(sample, units)[0]] + 1e-12
        units = (pull @ sample / pull.sum(1, keepdims=True)).astype(np.float32)
    return patch.lesion_share(vq(patch.features, units)[0])


def _sample(patch: Patch) -> Values:
    """The examples are among them, or a small lesion would get no group of its own."""
    return patch.features[np.concatenate([patch.sample(patch.tissue, 2000), patch.examples[0]])]


def _k_means_centres(patch: Patch) -> Values:
    return kmeans(_sample(patch), _CLUSTER_COUNT, iter=2, thresh=1e-3, seed=0)[0]
