"""Write what a run made: the weights, their description, a card and the curves."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import numpy as np
from safetensors.torch import save
from torch import Tensor

from neurospine.networks.model import CARD_FILE, DESCRIPTION_FILE, MODEL_FORMAT, WEIGHTS_FILE, Model
from neurospine.reports import Table, number
from neurospine.reports.markup import tag
from neurospine.training.loop import History
from neurospine.training.settings import Settings
from neurospine.version import __version__

CURVES_FILE = "curves.svg"
_COLOURS = "#0b6e99", "#c2410c", "#4d7c0f"
_PLOT_WIDTH, _PLOT_HEIGHT, _MARGIN = 320, 200, 56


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
        run = f"Trained {self.start.name} for {history.step:,} steps on {_cases(trained)}"
        if not held_out:
            return f"{run}. None was held out, so its accuracy is unknown."
        if not history.best:
            return f"{run}. The starting weights did best on {_cases(held_out)} held out, and were kept."
        return f"{run}. Step {history.steps[history.best]:,} did best on {_cases(held_out)} held out."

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
        (self.folder / CURVES_FILE).write_text(self._curves(), "utf-8")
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

    def _curves(self) -> str:
        history = self.history
        plots = [_plot("Training loss", history.steps[1:], {"": [loss or 0 for loss in history.losses[1:]]})]
        if history.dice[0]:
            dice = dict(zip(self.regions, zip(*history.dice, strict=True), strict=True))
            plots.append(_plot("Held-out Dice", history.steps, dice))
        width, height = _PLOT_WIDTH + 2 * _MARGIN, _PLOT_HEIGHT + 2 * _MARGIN
        placed = [
            tag("g", *p, transform=f"translate({_MARGIN + i * width} {_MARGIN})") for i, p in enumerate(plots)
        ]
        paper = tag("rect", width="100%", height="100%", fill="white")
        box = f"0 0 {width * len(plots)} {height}"
        svg = tag(
            "svg",
            paper,
            *placed,
            xmlns="http://www.w3.org/2000/svg",
            viewBox=box,
            style="font: 12px sans-serif",
        )
        return tostring(svg, "unicode")

    def __str__(self) -> str:
        return "\n\n".join([self.headline(), *map(str, self.tables())])


def save_weights(state: Mapping[str, Tensor], path: Path) -> None:
    """Kernels go in half precision, which halves the file. Normalisation's statistics need the full range."""
    path.write_bytes(save({key: (v.half() if v.ndim > 1 else v).contiguous() for key, v in state.items()}))


def _cases(count: int) -> str:
    return f"{count} case{'s' * (count != 1)}"


def _plot(title: str, steps: Sequence[int], curves: Mapping[str, Sequence[float]]) -> list[Element]:
    low, high = np.min(list(curves.values())) - 0.005, np.max(list(curves.values())) + 0.005
    parts = [
        tag("text", title, y=-14, font_weight="bold"),
        tag("text", "Step", x=_PLOT_WIDTH / 2, y=_PLOT_HEIGHT + 36, text_anchor="middle"),
    ]
    for share in 0, 0.25, 0.5, 0.75, 1:
        x, y = share * _PLOT_WIDTH, (1 - share) * _PLOT_HEIGHT
        parts += [
            tag("line", x2=_PLOT_WIDTH, y1=y, y2=y, stroke="#ddd"),
            tag("text", f"{low + share * (high - low):.3f}", x=-6, y=y + 4, text_anchor="end"),
            tag("text", f"{share * steps[-1]:,.0f}", x=x, y=_PLOT_HEIGHT + 18, text_anchor="middle"),
        ]
    for index, ((name, values), colour) in enumerate(zip(curves.items(), _COLOURS, strict=False)):
        xs, ys = (
            np.divide(steps, steps[-1]) * _PLOT_WIDTH,
            (high - np.array(values)) / (high - low) * _PLOT_HEIGHT,
        )
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
        parts += [
            tag("polyline", points=points, fill="none", stroke=colour, stroke_width=2),
            tag("text", name, x=150 + 56 * index, y=-14, fill=colour),
        ]
    return parts
