"""The training loop that every network shares."""

import copy
import math
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn

from neurospine.errors import InputError
from neurospine.networks.inference import precision
from neurospine.networks.unet import stored_state
from neurospine.progress import Progress
from neurospine.training.chance import Chance
from neurospine.training.losses import hard_dice
from neurospine.training.muon import Muon
from neurospine.training.recipes.base import Batch, Recipe, Sample
from neurospine.training.settings import Settings

CHECKS = 20
"""How many times in a run the loss is recorded and the network validated."""
CHECKPOINT_SECONDS = 30
WARM_UP_STEPS = 50
WEIGHT_DECAY, GRADIENT_LIMIT = 0.05, 2.0
LONGEST_AVERAGE_STEPS = 1000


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
    if it had not stopped.
    """

    def __init__(
        self,
        network: nn.Module,
        recipe: Recipe,
        held_out: Recipe | None,
        settings: Settings,
        device: torch.device,
    ) -> None:
        self.history = History()
        self._recipe, self._held_out, self._settings, self._device = recipe, held_out, settings, device
        self._network = network.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
        self._average = copy.deepcopy(self._network).eval()
        self.best_state = self._snapshot()
        self._norms = [module for module in network.modules() if isinstance(module, nn.BatchNorm3d)]
        kernels = [p for p in network.parameters() if p.shape[2:].numel() > 1]
        others = [p for p in network.parameters() if p.shape[2:].numel() == 1]
        self._optimisers = [Muon(kernels, WEIGHT_DECAY), torch.optim.AdamW(others, weight_decay=0)]
        self._live, self._averaged = (
            [value for value in stored_state(net).values() if value.is_floating_point()]
            for net in (self._network, self._average)
        )
        usual = recipe.gpu_batches if device.type == "cuda" else (recipe.cpu_batch,)
        chosen = Batch(settings.patch or usual[0].side, settings.batch or usual[0].size)
        self.batches = usual if chosen == usual[0] else (chosen,)
        self._half = _has_bfloat16(device)
        self._usual_loss = torch.compile(self._loss, dynamic=False) if settings.compile else self._loss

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
                began = time.monotonic()
                losses.append(self._step(done))
                history.step += 1
                history.seconds += time.monotonic() - began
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
        self._network.train(not frozen)
        for norm in self._norms:
            norm.momentum = 0.02 if step >= 100 else 0.1
        rate = settings.peak_rate * min(1, (step + 1) / WARM_UP_STEPS) * (1 + math.cos(math.pi * done)) / 2
        batch = self.batches[step % len(self.batches) if frozen else 0]
        chance = Chance([settings.seed, step], self._device)
        samples = [self._recipe.draw(chance, batch.side) for _ in range(batch.size)]
        loss = (self._usual_loss if batch == self.batches[0] else self._loss)(*_stacked(samples))
        loss.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), GRADIENT_LIMIT)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        self._network.zero_grad()
        with torch.no_grad():
            torch._foreach_lerp_(self._averaged, self._live, max(1 / LONGEST_AVERAGE_STEPS, 10 / (step + 10)))
        return loss.detach()

    def _loss(self, images: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        return self._recipe.loss(self._logits(self._network, images), targets, weights)

    def _logits(self, network: nn.Module, images: Tensor) -> Tensor:
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._half):
            return network(images.contiguous(memory_format=torch.channels_last_3d)).float()

    def _check(self, losses: Sequence[Tensor]) -> None:
        history = self.history
        loss = torch.stack(list(losses)).mean().item() if losses else None
        if loss is not None and not math.isfinite(loss):
            raise InputError(f"Training diverged by step {history.step}. Start again with a lower rate.")
        dice = self._validate(self._held_out) if self._held_out else []
        history.steps.append(history.step)
        history.losses.append(loss)
        history.dice.append(dice)
        if not dice or sum(dice) > sum(history.dice[history.best]):
            history.best, self.best_state = len(history.steps) - 1, self._snapshot()

    @torch.no_grad()
    def _validate(self, held_out: Recipe) -> list[float]:
        count, scores = len(held_out.regions), []
        for sample in held_out.examples(self.batches[0].side):
            images, targets, weights = _stacked([sample])
            logits = self._logits(self._average, images)
            scores.append(hard_dice(logits[:, :count], targets[:, :count], weights[:, :count]))
        return torch.cat(scores).mean(0).tolist()

    def _status(self) -> str:
        history = self.history
        parts = [f"Step {history.step + 1:,}"]
        if history.losses[-1] is not None:
            parts.append(f"loss {history.losses[-1]:.3f}")
        if dice := history.dice[-1]:
            parts.append(f"validation Dice {sum(dice) / len(dice):.3f}")
        return ", ".join(parts)

    def _snapshot(self) -> dict[str, Tensor]:
        return {key: value.to("cpu", copy=True) for key, value in stored_state(self._average).items()}

    def _save(self, checkpoint: Path) -> None:
        state = {
            "network": self._network.state_dict(),
            "average": self._average.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
            "best": self.best_state,
            "history": asdict(self.history),
        }
        partial = checkpoint.with_suffix(".partial")
        torch.save(state, partial)
        partial.replace(checkpoint)

    def _restore(self, checkpoint: Path) -> None:
        state = torch.load(checkpoint, "cpu", weights_only=True)
        self._network.load_state_dict(state["network"])
        self._average.load_state_dict(state["average"])
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        self.best_state, self.history = state["best"], History(**state["history"])


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return precision("cpu") == torch.bfloat16


def _stacked(samples: Sequence[Sample]) -> list[Tensor]:
    return [torch.stack(parts) for parts in zip(*samples, strict=True)]
