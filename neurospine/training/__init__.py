"""Train the networks, from scratch or from the shipped weights. Inference never imports this package."""

from neurospine.training.run import Run
from neurospine.training.settings import Settings

__all__ = ["Run", "Settings"]
