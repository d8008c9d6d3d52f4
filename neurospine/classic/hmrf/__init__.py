"""Label an image by a hidden Markov random field: Gaussian classes under a Potts prior."""

from neurospine.classic.hmrf.estimators import DEFAULT_METHOD, METHOD_TITLES, check_method
from neurospine.classic.hmrf.field import OUTSIDE
from neurospine.classic.hmrf.fit import Labelling, fit
from neurospine.classic.hmrf.mixture import Mixture

__all__ = ["DEFAULT_METHOD", "METHOD_TITLES", "OUTSIDE", "Labelling", "Mixture", "check_method", "fit"]
