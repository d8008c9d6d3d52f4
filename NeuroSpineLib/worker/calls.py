"""Small wrappers that run in the worker, around the engine's own functions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from neurospine import networks
from neurospine.progress import Progress
from neurospine.results import Result
from NeuroSpineLib.worker.server import call_with_progress


def without_scans(segment: Callable[..., Result[Any]], progress: Progress) -> Result[Any]:
    """The application has the scans already."""
    return replace(call_with_progress(segment, progress), images={})


def made_and_saved(
    make: Callable[..., Any], folder: Path, options: dict[str, Any], progress: Progress
) -> Path:
    return call_with_progress(make, progress).save(folder, **options)


def warm_up(model_names: Sequence[str], device: networks.Device) -> str:
    """Models are opened here because that takes safetensors, which the application need not load."""
    return networks.warm_up(networks.choose_models(model_names), device)
