"""Trained networks, and running them. torch is imported only when one first runs."""

from neurospine.networks.model import SIDE_MULTIPLE, Model, choose_models, shipped_model
from neurospine.networks.runner import DEVICES, Device, Runner, nested_probabilities, warm_up

__all__ = [
    "DEVICES",
    "SIDE_MULTIPLE",
    "Device",
    "Model",
    "Runner",
    "choose_models",
    "nested_probabilities",
    "shipped_model",
    "warm_up",
]
