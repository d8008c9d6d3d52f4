"""Small wrappers that run in the worker, around the engine's own functions."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from neurospine import networks
from neurospine.errors import InputError
from neurospine.images import open_scan
from neurospine.images.dicom import open_series
from neurospine.images.dicom.frames import is_dicom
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


def save(result: Result[Any], files: Mapping[str, Path], folder: Path, **options: Any) -> Path:
    """Save a result with the files that its scans came from, so that it can be reopened or trained on."""
    inputs = dict(result.provenance.inputs)
    for role, file in files.items():
        with suppress(InputError):  # A DICOM file's name can be an identifier; its series' address is not.
            inputs[role] = os.fspath(open_series(file) if is_dicom(file) else file)
    return replace(result, provenance=replace(result.provenance, inputs=inputs)).save(folder, **options)


def reopened(open_result: Callable[[Path], Result[Any]], folder: Path) -> Result[Any]:
    """A saved result, with those of its scans that are still where the run read them."""
    result, images = open_result(folder), {}
    for role, source in result.provenance.inputs.items():
        with suppress(InputError):
            if source:
                images[role] = open_scan(source, role).image
    return replace(result, images=images)


def warm_up(roles: Sequence[str], folders: Sequence[str], device: networks.Device) -> str:
    """Models are opened here because that takes safetensors, which the application need not load."""
    return networks.warm_up(networks.choose_models(roles, folders), device)
