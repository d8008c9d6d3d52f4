"""From a data folder to a model folder. Everything that can be refused without torch is refused first."""

import functools
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neurospine.errors import InputError
from neurospine.networks import Device, Model, Runner, choose_models
from neurospine.networks.model import DESCRIPTION_FILE
from neurospine.progress import Progress, silent
from neurospine.results import check_destination
from neurospine.results.folder import locked
from neurospine.training.dataset import find_dataset
from neurospine.training.settings import METHOD_TASKS, NETWORKS, Settings

if TYPE_CHECKING:
    from neurospine.training.model_folder import TrainedModel

PLAN_FILE, CHECKPOINT_FILE, _LOCK_FILE = "training.json", "checkpoint.pt", ".lock"
EDGE_NETWORK = Model(Path(), "ct-edges", ("ct",), ("edge",), filters=(8, 16, 24), sha256="")
"""The shape of the one network that has no shipped weights."""


class Run:
    """A checked plan to train one network. If `output` holds this run unfinished, it is resumed.

    `network` is a shipped model's name; `brain` stands for brain-refine. `models` may hold a model folder
    to start from in place of the shipped one.
    """

    def __init__(
        self,
        network: str,
        data: str | PathLike[str],
        output: str | PathLike[str],
        settings: Settings | None = None,
        models: Sequence[str | PathLike[str]] = (),
    ) -> None:
        name = "brain-refine" if network == "brain" else network
        if name not in NETWORKS:
            raise InputError(f"There is no network {network!r}. Choose brain, {', '.join(NETWORKS)}.")
        self.settings, self.output, self.task = (
            settings or Settings(),
            Path(output).expanduser(),
            NETWORKS[name],
        )
        if (only := METHOD_TASKS[self.settings.method]) not in (None, self.task):
            raise InputError(f"The method {self.settings.method} is for {only} only. Choose another.")
        if name == EDGE_NETWORK.name:
            self.settings = replace(self.settings, from_scratch=True)
        if models and self.settings.from_scratch:
            raise InputError(
                f"This run trains {name} from scratch, so it cannot start from a model. Leave it out."
            )
        self.start = EDGE_NETWORK if name == EDGE_NETWORK.name else choose_models([name], models)[0]
        self.dataset = find_dataset(self.task, Path(data).expanduser(), self.settings)
        self._plan: dict[str, Any] = asdict(self.settings) | {
            "starting model": self.start.sha256,
            "data": self.dataset.fingerprint(),
        }
        self._refuse_another_run()
        self.resumes = (self.output / CHECKPOINT_FILE).exists()
        check_destination(
            self.output, overwrite=(self.output / PLAN_FILE).exists(), advice="Choose a new or empty folder."
        )

    def train(
        self,
        device: Device = "auto",
        progress: Progress = silent,
        clock: Callable[[], float] = time.monotonic,
    ) -> "TrainedModel":
        """Train, and write the model folder. Whatever stops this loses at most half a minute of training."""
        progress(0, "Reading the cases")
        place = Runner(device).device
        import torch

        from neurospine.networks import unet
        from neurospine.training.loop import Supply, Trainer, seeded
        from neurospine.training.model_folder import TrainedModel
        from neurospine.training.reading import read_case
        from neurospine.training.recipes import RECIPES

        settings, kind, where = self.settings, RECIPES[self.start.name], torch.device(place)
        groups = self.dataset.validation, self.dataset.training, self.dataset.unlabelled
        read = functools.partial(read_case, self.task, convention=settings.convention, device=device)
        with seeded(settings.seed):
            network = (unet.build if settings.from_scratch else unet.load)(self.start)
        try:
            held_out, training, unlabelled = (
                kind([functools.partial(read, case) for case in cases], where) if cases else None
                for cases in groups
            )
            assert training
            trainer = Trainer(network, Supply(training, held_out, unlabelled), settings, where, clock)
            with locked(self.output / _LOCK_FILE, self.output):
                self._refuse_another_run()  # One may have begun while the cases were read.
                (self.output / PLAN_FILE).write_text(json.dumps(self._plan, indent=2) + "\n")
                trainer.run(self.output / CHECKPOINT_FILE, progress)
                counts = len(self.dataset.training), len(self.dataset.validation)
                model = TrainedModel(
                    self.output, self.start, settings, kind.regions, trainer.history, counts, place
                )
                model.save(trainer.best_state)
        except torch.cuda.OutOfMemoryError as error:
            raise InputError(
                "The GPU's memory is full. Use a smaller batch, fewer cases or the CPU."
            ) from error
        for name in CHECKPOINT_FILE, _LOCK_FILE:
            (self.output / name).unlink(missing_ok=True)
        return model

    def _refuse_another_run(self) -> None:
        if (self.output / DESCRIPTION_FILE).exists():
            raise InputError(f"{self.output} holds a finished model. Choose a new or empty folder.")
        if not (self.output / CHECKPOINT_FILE).exists():
            return
        earlier = json.loads((self.output / PLAN_FILE).read_text())
        if changed := [key for key, value in self._plan.items() if earlier.get(key) != value]:
            raise InputError(
                f"{self.output} holds an unfinished run that differs in its {changed[0].replace('_', ' ')}. "
                "Repeat that run's command, or choose another folder."
            )
