"""A model folder: `model.json` describes the network, beside its weights and its card. It holds no code."""

import functools
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from neurospine.errors import InputError

MODEL_FORMAT = 1
DESCRIPTION_FILE, WEIGHTS_FILE, CARD_FILE = "model.json", "weights.safetensors", "README.md"
SHIPPED_MODELS = Path(__file__).parent / "models"

SIDE_MULTIPLE = 16
"""The networks halve their input four times, so their coarsest voxels are this wide."""


@dataclass(frozen=True)
class Model:
    """A checked model folder. `inputs` and `outputs` name the channels, in order."""

    folder: Path
    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    filters: tuple[int, ...]
    sha256: str

    @property
    def members(self) -> tuple["Model", ...]:
        """The networks that run: this one, unless it is an ensemble."""
        return (self,)

    @classmethod
    def open(cls, folder: Path) -> Self:
        from safetensors import SafetensorError, deserialize  # A fresh Slicer lacks it, yet can measure.

        ours = folder.parent == SHIPPED_MODELS
        advice = (
            "Reinstall neurospine." if ours else "Give the whole folder of a finished `neurospine train`."
        )
        try:
            description = json.loads((folder / DESCRIPTION_FILE).read_bytes())
            version, name = description["format"], description["name"]
            inputs, outputs, filters = (tuple(description[key]) for key in ("inputs", "outputs", "filters"))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{folder / DESCRIPTION_FILE} is missing or damaged. {advice}") from error
        if version != MODEL_FORMAT:
            raise InputError(f"The model in {folder} is from a newer release. Update neurospine.")
        try:
            weights = (folder / WEIGHTS_FILE).read_bytes()
            deserialize(weights)
        except (OSError, SafetensorError) as error:
            raise InputError(
                f"{folder / WEIGHTS_FILE} is missing, cut short or not a model. {advice}"
            ) from error
        return cls(folder, name, inputs, outputs, filters, hashlib.sha256(weights).hexdigest())


@functools.cache
def shipped_model(name: str) -> Model:
    return Model.open(SHIPPED_MODELS / name)
