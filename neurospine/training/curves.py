"""A run's loss and held-out Dice, as SVG."""

from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, tostring

import numpy as np

from neurospine.reports.markup import tag
from neurospine.training.loop import History

_COLOURS = "#0b6e99", "#c2410c", "#4d7c0f"
_PLOT_WIDTH, _PLOT_HEIGHT, _MARGIN = 320, 200, 56


def curves_svg(history: History, regions: Sequence[str]) -> str:
    plots = [_plot("Training loss", history.steps[1:], {"": [loss or 0 for loss in history.losses[1:]]})]
    if history.dice[0]:
        dice = dict(zip(regions, zip(*history.dice, strict=True), strict=True))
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
