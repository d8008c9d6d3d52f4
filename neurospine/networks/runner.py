"""Run the networks of one job, and remember what ran where."""

from collections.abc import Iterable
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from neurospine.errors import InputError
from neurospine.images.boxes import box_between, box_start, shifted
from neurospine.networks.bundle import Bundle
from neurospine.networks.model import SIDE_MULTIPLE, Model
from neurospine.networks.tiles import MAX_TILE_VOXELS, tiles
from neurospine.progress import Progress, between, silent

Device = Literal["auto", "cpu", "cuda"]
DEVICES: tuple[Device, ...] = get_args(Device)


class Runner:
    """Runs on the GPU if there is one, and moves to the CPU, with a note, if the GPU fails.

    Making one imports torch, so check the inputs first. Loaded networks are shared between runners.
    """

    def __init__(self, device: Device = "auto", max_tile_voxels: int = MAX_TILE_VOXELS) -> None:
        if device not in DEVICES:
            raise InputError(f"There is no device {device!r}. Choose {', '.join(DEVICES)}.")
        try:
            from neurospine.networks import inference
        except (ImportError, OSError) as error:
            raise InputError(
                f"PyTorch cannot be loaded ({_first_line(error)}). Uninstall torch, then install it again."
            ) from error
        on_gpu = device != "cpu" and inference.cuda_present()
        if device == "cuda" and not on_gpu:
            raise InputError("PyTorch finds no CUDA GPU. Choose the device auto or cpu.")
        self.device = "cuda" if on_gpu else "cpu"
        self.notes: list[str] = []
        self.checksums: dict[str, str] = {}
        self._inference = inference
        self._max_tile_voxels = max_tile_voxels

    @property
    def device_description(self) -> str:
        """Such as "cpu, bfloat16"."""
        return self._inference.describe(self.device)

    def run(
        self, model: Model, channels: NDArray[np.float32], progress: Progress = silent
    ) -> NDArray[np.float32]:
        """Logits for a (channel, k, j, i) array whose sides are even, and best multiples of `SIDE_MULTIPLE`.

        An ensemble gives the mean of its members' logits.
        """
        if len(members := model.members) > 1:
            steps = [
                between(progress, done / len(members), (done + 1) / len(members))
                for done in range(len(members))
            ]
            return np.mean(
                [self.run(each, channels, step) for each, step in zip(members, steps, strict=True)], 0
            )
        self._remember(model)
        pieces = list(tiles(box_between((0, 0, 0), channels.shape[1:]), self._max_tile_voxels))
        if len(pieces) == 1 or isinstance(model, Bundle):  # Its group norms depend on the whole input.
            return self._forward(model, channels)
        logits = np.empty((len(model.outputs), *channels.shape[1:]), np.float32)
        for done, (seen, kept) in enumerate(pieces):
            progress(done / len(pieces), f"Running the network on part {done + 1} of {len(pieces)}")
            logits[:, *kept] = self._forward(model, channels[:, *seen])[:, *shifted(kept, -box_start(seen))]
        return logits

    def _remember(self, model: Model) -> None:
        if model.sha256 not in self.checksums.values():
            earlier = sum(name.partition(" ")[0] == model.name for name in self.checksums)
            self.checksums[f"{model.name} {earlier + 1}" if earlier else model.name] = model.sha256

    def _forward(self, model: Model, channels: NDArray[np.float32]) -> NDArray[np.float32]:
        if self.device == "cuda":
            try:
                logits = self._inference.forward(model, channels, "cuda")
                if np.isfinite(logits).all():
                    return logits
                cause = "its half-precision output overflowed"
            except RuntimeError as error:
                cause = _first_line(error)
            self.device = "cpu"
            self.notes.append(f"The GPU failed ({cause}), so the work was done on the CPU.")
        return self._inference.forward(model, channels, "cpu")


def warm_up(models: Iterable[Model], device: Device = "auto") -> str:
    """Load networks ahead of their first use, and return the description of the device that they are on."""
    runner = Runner(device)
    for model in (member for each in models for member in each.members):
        runner.run(model, np.zeros((len(model.inputs), *[2 * SIDE_MULTIPLE] * 3), np.float32))
    return runner.device_description


def nested_probabilities(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    """Probabilities of regions that nest: each channel's logit is conditional on the channel before."""
    probabilities = (np.tanh(logits / 2) / 2 + 0.5).astype(np.float32, copy=False)
    for channel in range(1, len(probabilities)):
        probabilities[channel] *= probabilities[channel - 1]
    return probabilities


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].partition(". ")[0]
