"""Plots of a cohort, as SVG."""

import colorsys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np

from neurospine.reports.markup import tag

_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 390, 10, 262
_GOLDEN_TURN = 0.381966


@dataclass(frozen=True)
class SpreadPlot:
    """A box and its points for each named set of values from 0 to 1."""

    caption: str
    values: Mapping[str, Sequence[float]]

    def html(self) -> Element:
        marks = [mark for tick in np.linspace(0, 1, 6) for mark in _level(_y(tick), f"{tick:.1f}")]
        step = (_RIGHT - _LEFT) / len(self.values)
        half = min(step * 0.35, 30)
        for index, (name, values) in enumerate(self.values.items()):
            x, colour = _LEFT + (index + 0.5) * step, _colour(index)
            low, median, high = map(_y, np.percentile(values, (25, 50, 75)))
            scatter = (np.arange(len(values)) * _GOLDEN_TURN + 0.5) % 1 * 2 - 1
            marks += [
                _dot(x + 0.8 * half * off, _y(value), colour)
                for off, value in zip(scatter, values, strict=True)
            ]
            marks.append(
                tag("path", d=f"M{x - half} {median}H{x + half}V{high}H{x - half}V{low}H{x + half}V{median}")
            )
            turn = -90 if len(name) * 6.5 > step else 0
            marks.append(tag("text", name, transform=f"translate({x} {_BOTTOM + 18}) rotate({turn})"))
        return _figure(self.caption, marks)


@dataclass(frozen=True)
class AgreementPlot:
    """Pairs of values that are not negative, by name, about the line on which they would be equal."""

    caption: str
    x_title: str
    y_title: str
    pairs: Mapping[str, Sequence[tuple[float, float]]]

    @property
    def legend(self) -> dict[str, str]:
        return {name: _colour(index) for index, name in enumerate(self.pairs)}

    def html(self) -> Element:
        largest = max(max(pair) for pairs in self.pairs.values() for pair in pairs) or 1.0
        decade = 10.0 ** np.floor(np.log10(largest / 5))
        step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor * 5 >= largest)
        count = int(np.ceil(largest / step))
        marks = []
        for tick in range(count + 1):
            marks += _level(_y(tick / count), f"{tick * step:g}")
            marks.append(tag("text", f"{tick * step:g}", x=_x(tick / count), y=_BOTTOM + 12))
        marks += [
            tag("path", d=f"M{_LEFT} {_BOTTOM}L{_RIGHT} {_TOP}", stroke_dasharray="4 4"),
            tag("text", self.x_title, x=_x(0.5), y=_BOTTOM + 28),
            tag("text", self.y_title, transform=f"translate(7 {_y(0.5)}) rotate(-90)"),
        ]
        for pairs, colour in zip(self.pairs.values(), self.legend.values(), strict=True):
            marks += [_dot(_x(x), _y(y), colour) for x, y in np.divide(pairs, count * step).tolist()]
        return _figure(self.caption, marks)


def _x(fraction: float) -> float:
    return round(float(_LEFT + fraction * (_RIGHT - _LEFT)), 1)


def _y(fraction: float) -> float:
    return round(float(_BOTTOM - fraction * (_BOTTOM - _TOP)), 1)


def _colour(index: int) -> str:
    channels = colorsys.hls_to_rgb((0.56 + index * _GOLDEN_TURN) % 1, 0.42, 0.7)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def _dot(x: float, y: float, colour: str) -> Element:
    return tag("circle", cx=x, cy=y, r=2.6, fill=colour)


def _level(y: float, text: str) -> list[Element]:
    return [tag("path", d=f"M{_LEFT} {y}H{_RIGHT}", class_="grid"), tag("text", text, x=_LEFT - 18, y=y)]


def _figure(caption: str, marks: Sequence[Element]) -> Element:
    drawing = tag("svg", *marks, viewBox="0 0 404 300", class_="plot", role="img", aria_label=caption)
    return tag("figure", drawing, tag("figcaption", caption), style="--aspect:1.35")
