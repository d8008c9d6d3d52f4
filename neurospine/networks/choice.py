"""Which models a run uses: the shipped ones, a user's in their place, or several as an ensemble."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from neurospine.errors import InputError
from neurospine.networks.bundle import BUNDLE_ROLE, Bundle, is_bundle
from neurospine.networks.model import Model, shipped_model

SHIPPED = "shipped"
"""In place of a folder, this adds our own model to an ensemble."""


@dataclass(frozen=True)
class Ensemble(Model):
    models: tuple[Model, ...]

    @property
    def members(self) -> tuple[Model, ...]:
        return self.models


def choose_models(names: Sequence[str], folders: Iterable[str | PathLike[str]] = ()) -> list[Model]:
    """A model for each name: the shipped one, unless `folders` has one or several for that role."""
    folders = absolute_folders(folders)
    given: dict[str, list[Model]] = {name: [] for name in names}
    for folder in (Path(folder) for folder in folders if folder != SHIPPED):
        model = Bundle.open(folder) if is_bundle(folder) else Model.open(folder)
        role = BUNDLE_ROLE if isinstance(model, Bundle) else model.name
        if role not in names:
            raise InputError(f"{folder} holds a {model.name} model. Give one for {' or '.join(names)}.")
        shipped = shipped_model(role)
        if model.name == role and (model.inputs, model.outputs) != (shipped.inputs, shipped.outputs):
            raise InputError(f"The model in {folder} has other channels than {role}. Give another.")
        given[role].append(model)
    with_shipped = SHIPPED in folders
    return [
        _together(name, [shipped_model(name), *models] if with_shipped or not models else models)
        for name, models in given.items()
    ]


def absolute_folders(folders: Iterable[str | PathLike[str]]) -> tuple[str, ...]:
    """The same choice, for a process with any working directory. A lone folder counts as a list of one."""
    given = [folders] if isinstance(folders, str | PathLike) else folders
    return tuple(
        SHIPPED if str(folder).lower() == SHIPPED else str(Path(folder).expanduser().resolve())
        for folder in given
    )


def _together(name: str, models: list[Model]) -> Model:
    distinct = {model.sha256: model for model in models}
    if len(distinct) == 1:
        return models[0]
    ours = shipped_model(name)
    checksum = hashlib.sha256(" ".join(sorted(distinct)).encode()).hexdigest()
    return Ensemble(
        ours.folder, name, ours.inputs, ours.outputs, ours.filters, checksum, tuple(distinct.values())
    )
