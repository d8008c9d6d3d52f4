"""Write what a run made: the weights, their description, a card and the curves."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from safetensors.torch import save
from torch import Tensor

from neurospine.networks.model import CARD_FILE, DESCRIPTION_FILE, MODEL_FORMAT, WEIGHTS_FILE, Model
from neurospine.reports import Table, number
from neurospine.training.curves import curves_svg
from neurospine.training.loop import History
from neurospine.training.settings import Settings
from neurospine.version import __version__

CURVES_FILE = "curves.svg"


@dataclass(frozen=True)
class TrainedModel:
    """A finished run. `start` is the model it began from, or whose shape it took."""

    folder: Path
    start: Model
    settings: Settings
    regions: Sequence[str]
    history: History
    case_counts: tuple[int, int]
    device: str

    def headline(self) -> str:
        history, (trained, held_out) = self.history, self.case_counts
        run = f"Trained {self.start.name} for {_counted(history.step, 'step')} on {_counted(trained)}"
        if not held_out:
            return f"{run}. None was held out, so its accuracy is unknown."
        if not history.best:
            return f"{run}. The starting weights did best on {_counted(held_out)} held out, and were kept."
        return f"{run}. Step {history.steps[history.best]:,} did best on {_counted(held_out)} held out."

    def tables(self) -> list[Table]:
        first, best = self.history.dice[0], self.history.dice[self.history.best]
        rows = [
            (name, number(a, 3), number(b, 3)) for name, a, b in zip(self.regions, first, best, strict=False)
        ]
        return (
            [Table("Dice on patches of the held-out cases", ("Region", "Before", "After"), rows)]
            if rows
            else []
        )

    def save(self, state: Mapping[str, Tensor]) -> None:
        """The description goes last: a folder that has it is a whole model."""
        save_weights(state, self.folder / WEIGHTS_FILE)
        (self.folder / CURVES_FILE).write_text(curves_svg(self.history, self.regions), "utf-8")
        (self.folder / CARD_FILE).write_text(self._card(), "utf-8")
        shape = {key: getattr(self.start, key) for key in ("name", "inputs", "outputs", "filters")}
        (self.folder / DESCRIPTION_FILE).write_text(json.dumps({"format": MODEL_FORMAT, **shape}) + "\n")

    def _card(self) -> str:
        settings, start = self.settings, self.start
        origin = "Random weights" if settings.from_scratch else f"{start.name}, SHA-256 {start.sha256[:12]}"
        facts = {
            "Inputs": ", ".join(start.inputs),
            "Outputs": ", ".join(start.outputs),
            "Started from": origin,
            "Run": f"{self.history.seconds / 60:.1f} min on {self.device}, neurospine {__version__}",
            "Settings": f"{settings.method} method, rate {settings.peak_rate:g}; more in training.json",
        }
        terms = "Its terms are those of your data" + (
            "."
            if settings.from_scratch
            else " and of the starting weights; the shipped ones are non-commercial."
        )
        paragraphs = [
            f"# {start.name}",
            self.headline(),
            "\n".join(f"- {name}: {text}" for name, text in facts.items()),
            *(f"```\n{table}\n```" for table in self.tables()),
            f"![The loss, and the Dice of any held-out cases, against steps]({CURVES_FILE})",
            "Dice on the cases that chose the weights is optimistic: test on other patients before you "
            f"rely on this model. {terms} Research software, not a medical device.",
        ]
        return "\n\n".join(paragraphs) + "\n"

    def __str__(self) -> str:
        return "\n\n".join([self.headline(), *map(str, self.tables())])


def save_weights(state: Mapping[str, Tensor], path: Path) -> None:
    """Kernels go in half precision, which halves the file. Normalisation's statistics need the full range."""
    path.write_bytes(save({key: (v.half() if v.ndim > 1 else v).contiguous() for key, v in state.items()}))


def _counted(count: int, noun: str = "case") -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
