"""Trained networks, and running them. torch is imported only when one first runs."""

from neurospine.networks.bundle import Bundle
from neurospine.networks.choice import choose_models
from neurospine.networks.model import SIDE_MULTIPLE, Model, shipped_model
from neurospine.networks.runner import DEVICES, Device, Runner, nested_probabilities, warm_up

__all__ = [
    "DEVICES",
    "SIDE_MULTIPLE",
    "Bundle",
    "Device",
    "Model",
    "Runner",
    "choose_models",
    "nested_probabilities",
    "shipped_model",
    "warm_up",
]
