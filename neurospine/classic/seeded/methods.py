"""The table of methods. To add one, write a function of a `Patch` and give it a row here."""

import importlib.util
import re
from collections.abc import Callable
from dataclasses import dataclass

from neurospine.classic.seeded import classifiers, clusters, contours, growing
from neurospine.classic.seeded.patch import Patch, Values, Voxels
from neurospine.classic.seeded.seeds import MIN_STROKE_VOXELS, Seeds
from neurospine.errors import InputError

_SCIKIT_LEARN = "scikit-learn>=1.4"
_MODULES = {_SCIKIT_LEARN: "sklearn"}


@dataclass(frozen=True)
class Method:
    """`run` gives each voxel of a patch a score from 0 to 1, which is above one half in the lesion."""

    title: str
    run: Callable[[Patch], Values | Voxels]
    needs_inside: bool = False
    needs_outside: bool = False
    packages: tuple[str, ...] = ()

    def check_seeds(self, seeds: Seeds) -> None:
        if self.needs_outside and not (seeds.inside and seeds.outside):
            lacking = "outside" if seeds.inside else "inside"
            raise InputError(
                f"{self.title} needs seeds both inside and outside the lesion. Add some {lacking} it."
            )
        if self.needs_inside and not seeds.inside:
            raise InputError(f"{self.title} starts from a seed inside the lesion. Add one.")

    def check_installed(self) -> None:
        for package in self.packages:
            if importlib.util.find_spec(_MODULES[package]) is None:
                name = package.partition(">")[0]
                raise InputError(f"{self.title} needs {name}. Install it with: pip install {name}")


METHODS = {
    "threshold": Method("Threshold", growing.threshold),
    "region-growing": Method("Region growing", growing.region_growing, needs_inside=True),
    "watershed": Method("Watershed", growing.watershed, needs_inside=True),
    "k-means": Method("k-means", clusters.k_means),
    "fuzzy-c-means": Method("Fuzzy c-means", clusters.fuzzy_c_means),
    "mrf": Method("Markov random field", clusters.markov_random_field),
    "crf": Method("Conditional random field", classifiers.conditional_random_field, needs_outside=True),
    "knn": Method("k-nearest neighbours", classifiers.nearest_neighbours, needs_outside=True),
    "svm": Method(
        "Support vector machine",
        classifiers.support_vector_machine,
        needs_outside=True,
        packages=(_SCIKIT_LEARN,),
    ),
    "random-forest": Method(
        "Random forest", classifiers.random_forest, needs_outside=True, packages=(_SCIKIT_LEARN,)
    ),
    "mlp": Method(
        "Multilayer perceptron", classifiers.perceptron, needs_outside=True, packages=(_SCIKIT_LEARN,)
    ),
    "pcnn": Method("Pulse-coupled network", growing.pulse_coupled, needs_inside=True),
    "som": Method("Self-organising map", clusters.self_organising_map),
    "snake": Method("Snake", contours.snake, needs_inside=True),
    "level-set": Method("Level set", contours.level_set, needs_inside=True),
}

AUTOMATIC = "auto"


def choose_method(name: str, seeds: Seeds) -> Method:
    """`AUTOMATIC` is the method that scores best with such seeds, among those that need no package."""
    if not is_automatic(name):
        return find_method(name)
    if seeds.outside and seeds.inside.count >= MIN_STROKE_VOXELS:
        return METHODS["knn"]
    return METHODS["region-growing" if seeds.inside else "k-means"]


def is_automatic(name: str) -> bool:
    return _letters(name) in (AUTOMATIC, "automatic")


def find_method(name: str) -> Method:
    """By its key or its title, in any letter case and with any separators."""
    for key, method in METHODS.items():
        if _letters(name) in (_letters(key), _letters(method.title)):
            return method
    raise InputError(f"There is no method {name!r}. Choose from {', '.join([AUTOMATIC, *METHODS])}.")


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower()).replace("iz", "is").replace("neighbors", "neighbours")
