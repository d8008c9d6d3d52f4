"""The training loop that every network shares."""

import contextlib
import copy
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn

from neurospine.errors import InputError
from neurospine.networks import SIDE_MULTIPLE
from neurospine.networks.inference import precision
from neurospine.networks.unet import UNet
from neurospine.progress import Progress
from neurospine.training.chance import Chance
from neurospine.training.losses import hard_dice
from neurospine.training.methods import METHODS, Method
from neurospine.training.muon import Muon
from neurospine.training.recipes.base import Batch, Recipe, Sample
from neurospine.training.settings import Settings

CHECKS = 20
"""How many times in a run the loss is recorded and the network validated."""
CHECKPOINT_SECONDS = 30
WARM_UP_STEPS = 50
WEIGHT_DECAY, GRADIENT_LIMIT = 0.05, 2.0
LONGEST_AVERAGE_STEPS = 1000


@dataclass(frozen=True)
class Supply:
    """Where samples come from. Only the images of `unlabelled` are used."""

    training: Recipe
    held_out: Recipe | None = None
    unlabelled: Recipe | None = None


@dataclass
class History:
    """One entry in each list for each check. The first is of the starting weights, and has no loss."""

    step: int = 0
    seconds: float = 0.0
    steps: list[int] = field(default_factory=list)
    losses: list[float | None] = field(default_factory=list)
    dice: list[list[float]] = field(default_factory=list)
    best: int = 0


class Trainer:
    """Muon and AdamW on a cosine schedule. What is validated and kept is a running average of the weights.

    Each step's samples depend only on the seed and the step's number, so a resumed run carries on as
    if it had not stopped. `clock` measures the run's length.
    """

    def __init__(
        self,
        network: UNet,
        supply: Supply,
        settings: Settings,
        device: torch.device,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.history = History()
        self._supply, self._settings, self._device, self._clock = supply, settings, device, clock
        with seeded(settings.seed):
            method = METHODS[settings.method](network, type(supply.training))
        self._method: Method = method.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
        self.average = copy.deepcopy(method).eval()
        self.best_state = self._snapshot()
        self._norms = [module for module in method.modules() if isinstance(module, nn.BatchNorm3d)]
        kernels = [p for p in method.parameters() if p.shape[2:].numel() > 1]
        others = [p for p in method.parameters() if p.shape[2:].numel() == 1]
        self._optimisers = [Muon(kernels, WEIGHT_DECAY), torch.optim.AdamW(others, weight_decay=0)]
        self._live, self._averaged = (
            [value for value in (*each.parameters(), *each.buffers()) if value.is_floating_point()]
            for each in (method, self.average)
        )
        usual = supply.training.gpu_batches if device.type == "cuda" else supply.training.cpu_batches
        chosen = Batch(settings.patch or usual[0].side, settings.batch or usual[0].size)
        self._batches = usual if chosen == usual[0] else (chosen,)
        self._usual_loss = torch.compile(method, dynamic=False) if settings.compile else method

    def run(self, checkpoint: Path, progress: Progress) -> None:
        """Train to the end, from `checkpoint` if it exists, and keep it up to date."""
        if checkpoint.exists():
            self._restore(checkpoint)
        else:
            self._check([])
        history, losses, saved_at = self.history, [], time.monotonic()
        with torch.backends.cudnn.flags(enabled=True, benchmark=True):
            while (done := self._settings.fraction_done(history.step, history.seconds)) < 1:
                progress(done, self._status())
                began = self._clock()
                losses.append(self._step(done))
                history.step += 1
                history.seconds += self._clock() - began
                now_done = self._settings.fraction_done(history.step, history.seconds)
                if checked := int(now_done * CHECKS) > int(done * CHECKS):
                    self._check(losses)
                    losses.clear()
                if checked or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    self._save(checkpoint)
                    saved_at = time.monotonic()

    def _step(self, done: float) -> Tensor:
        settings, step = self._settings, self.history.step
        frozen = done >= 1 - settings.frozen_share
        self._method.train(not frozen)
        for norm in self._norms:
            norm.momentum = 0.02 if step >= 100 else 0.1
        rate = settings.peak_rate * min(1, (step + 1) / WARM_UP_STEPS) * (1 + math.cos(math.pi * done)) / 2
        batch = self._batches[step % len(self._batches) if frozen else 0]
        chance, supply = Chance([settings.seed, step], self._device), self._supply
        labelled, unlabelled = (
            _stacked([recipe.draw(chance, batch.side) for _ in range(batch.size)]) if recipe else None
            for recipe in (supply.training, supply.unlabelled)
        )
        self._method.done = done
        with _mixed_precision(self._device, batch.side):
            loss_of = self._usual_loss if batch == self._batches[0] else self._method
            loss = loss_of(labelled, unlabelled.image if unlabelled else None)
        loss.backward()
        nn.utils.clip_grad_norm_(self._method.parameters(), GRADIENT_LIMIT)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        self._method.zero_grad()
        with torch.no_grad():
            torch._foreach_lerp_(self._averaged, self._live, max(1 / LONGEST_AVERAGE_STEPS, 10 / (step + 10)))
        return loss.detach()

    def _check(self, losses: Sequence[Tensor]) -> None:
        history = self.history
        loss = torch.stack(list(losses)).mean().item() if losses else None
        if loss is not None and not math.isfinite(loss):
            raise InputError(f"Training diverged by step {history.step}. Start again with a lower rate.")
        held_out, side = self._supply.held_out, self._batches[0].side
        dice = mean_dice(self.average.network, held_out, side) if held_out else []
        history.steps.append(history.step)
        history.losses.append(loss)
        history.dice.append(dice)
        if not dice or sum(dice) > sum(history.dice[history.best]):
            history.best, self.best_state = len(history.steps) - 1, self._snapshot()

    def _status(self) -> str:
        history = self.history
        parts = [f"Step {history.step + 1:,}"]
        if history.losses[-1] is not None:
            parts.append(f"loss {history.losses[-1]:.3f}")
        if dice := history.dice[-1]:
            parts.append(f"held-out Dice {sum(dice) / len(dice):.3f}")
        return ", ".join(parts)

    def _snapshot(self) -> dict[str, Tensor]:
        return {key: value.to("cpu", copy=True) for key, value in self.average.network.state_dict().items()}

    def _save(self, checkpoint: Path) -> None:
        state = {
            "method": self._method.state_dict(),
            "average": self.average.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
            "best": self.best_state,
            "history": asdict(self.history),
        }
        partial = checkpoint.with_suffix(".partial")
        torch.save(state, partial)
        partial.replace(checkpoint)

    def _restore(self, checkpoint: Path) -> None:
        state = torch.load(checkpoint, "cpu", weights_only=True)
        self._method.load_state_dict(state["method"])
        self.average.load_state_dict(state["average"])
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        self.best_state, self.history = state["best"], History(**state["history"])


@torch.no_grad()
def mean_dice(predict: Callable[[Tensor], Tensor], recipe: Recipe, side: int) -> list[float]:
    """Each region's Dice over a recipe's examples, given a function from images to logits."""
    count, scores = len(recipe.regions), []
    for sample in recipe.examples(side):
        images, targets, weights = _stacked([sample])
        with _mixed_precision(images.device, side):
            logits = predict(images).float()
        scores.append(hard_dice(logits[:, :count], targets[:, :count], weights[:, :count]))
    return torch.cat(scores).mean(0).tolist()


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """For making layers, which draw their weights from torch's own generator. It is put back after."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def _mixed_precision(device: torch.device, side: int) -> torch.autocast:
    """bfloat16, where the hardware has it."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability() >= (8, 0)
    else:  # There the gradient of a kernel is wrong in bfloat16 on maps that are only 2 voxels wide.
        native = precision("cpu") == torch.bfloat16 and side > 2 * SIDE_MULTIPLE
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def _stacked(samples: Sequence[Sample]) -> Sample:
    images, targets, weights = (torch.stack(parts) for parts in zip(*samples, strict=True))
    return Sample(images.contiguous(memory_format=torch.channels_last_3d), targets, weights)
