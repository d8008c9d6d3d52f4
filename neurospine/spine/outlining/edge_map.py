"""An optional second network, trained by the user, whose map of edges weakens the field's smoothing."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import SimpleITK as sitk
from numpy.typing import ArrayLike

from neurospine.errors import InputError
from neurospine.images import Grid
from neurospine.networks import SIDE_MULTIPLE, Model, Runner, nested_probabilities
from neurospine.networks.choice import SHIPPED, absolute_folders
from neurospine.spine.inputs import SURVEY_SPACING_MM, Calibration, edge_input

EDGE_MODEL = "ct-edges"


def split_off_edge_model(folders: Iterable[str | PathLike[str]]) -> tuple[Model | None, list[Path]]:
    """The edge model if one was given, and the other folders."""
    folders = absolute_folders(folders)
    models = [Model.open(Path(folder)) for folder in folders if folder != SHIPPED]
    edge_models = [model for model in models if model.name == EDGE_MODEL]
    if len(edge_models) > 1 or any((m.inputs, m.outputs) != (("ct",), ("edge",)) for m in edge_models):
        raise InputError(f"Give one {EDGE_MODEL} model, as `neurospine train {EDGE_MODEL}` writes it.")
    others = [model.folder for model in models if model.name != EDGE_MODEL]
    return next(iter(edge_models), None), others + [Path(SHIPPED)] * (len(models) < len(folders))


def edge_map(
    image: sitk.Image, calibration: Calibration, around_ras: ArrayLike, model: Model, runner: Runner
) -> sitk.Image:
    """The probability of lying on the spine's surface, in a box around some points."""
    grid = Grid.around(around_ras, SURVEY_SPACING_MM, SIDE_MULTIPLE * SURVEY_SPACING_MM / 2, SIDE_MULTIPLE)
    logits = runner.run(model, edge_input(calibration.resampled(image, grid))[None])
    return grid.image(nested_probabilities(logits)[0])
