"""What is drawn over a glioma: pairs of RANO diameters. A pair that was dragged is never redrawn."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from neurospine import brain
from neurospine.images import Ends, Mask, as_point
from NeuroSpineLib.scene import markups
from NeuroSpineLib.scene.result_nodes import ResultNodes

_PREFIX = "diameters/"
_RIGHT_ANGLE_TOLERANCE_DEGREES = 5


class _DraggedPair(NamedTuple):
    region: str
    longest: Ends
    perpendicular: Ends


def with_dragged_lines(result: brain.BrainResult, nodes: ResultNodes) -> brain.BrainResult:
    """Let dragged pairs replace computed ones. They are matched by place, as edits renumber lesions."""
    dragged = _dragged_pairs(nodes)
    if not dragged:
        return result
    measurements, notes = result.measurements, []
    lesion_masks = result.segments[0].mask.parts()
    for pair in dragged.values():
        computed = _pair_it_replaces(pair, measurements, lesion_masks)
        if computed is None:
            notes.append("A pair of lines placed by hand belongs to no lesion, and is not counted.")
            continue
        measurements = measurements.with_diameters(
            replace(
                computed,
                longest_ends_ras=pair.longest,
                perpendicular_ends_ras=pair.perpendicular,
                manual=True,
            )
        )
        if (angle := _angle_degrees(pair)) < 90 - _RIGHT_ANGLE_TOLERANCE_DEGREES:
            notes.append(f"The diameters of {computed.name} meet at {angle:.0f}°, not at a right angle.")
    return replace(
        result,
        measurements=measurements,
        run_notes=(*result.run_notes, *notes),
        provenance=replace(result.provenance, edited=True),
    )


def draw(nodes: ResultNodes, pairs: Sequence[brain.Diameters]) -> None:
    dragged, parts = _dragged_pairs(nodes), nodes.parts(_PREFIX)
    for key, lines in dragged.items():
        name = next(
            (pair.name for pair in pairs if pair.manual and pair.longest_ends_ras == lines.longest), None
        )
        for line_key, line_name in _lines(key, name or "Not counted").items():
            parts[line_key].SetName(line_name)
            markups.label_with_length(parts[line_key])
    in_use = set(dragged)
    for pair in pairs:
        if not pair.manual:
            _draw_pair(nodes, pair, in_use)
    nodes.remove_parts(_PREFIX, keep=[line_key for key in in_use for line_key in _lines(key, "")])


def restore_manual(nodes: ResultNodes, pairs: Sequence[brain.Diameters]) -> None:
    """Add the lines that were placed by hand in a result that has been reopened."""
    in_use: set[str] = set()
    for pair in pairs:
        if pair.manual:
            for line in _draw_pair(nodes, pair, in_use):
                markups.mark_as_dragged(line)


def _draw_pair(nodes: ResultNodes, pair: brain.Diameters, in_use: set[str]) -> list[Any]:
    key = next(key for n in itertools.count() if (key := f"{_PREFIX}{pair.region}/{n}") not in in_use)
    in_use.add(key)
    lines = zip(
        _lines(key, pair.name).items(), (pair.longest_ends_ras, pair.perpendicular_ends_ras), strict=True
    )
    return [
        markups.draw_line(nodes, line_key, name, ends, markups.LINE_COLOUR)
        for (line_key, name), ends in lines
    ]


def _lines(pair_key: str, name: str) -> dict[str, str]:
    """The keys and names of a pair's two lines."""
    return {f"{pair_key}/longest": f"{name} longest", f"{pair_key}/perpendicular": f"{name} perpendicular"}


def _dragged_pairs(nodes: ResultNodes) -> dict[str, _DraggedPair]:
    parts, grid, dragged = nodes.parts(_PREFIX), nodes.grid, {}
    for key in sorted({line_key.rpartition("/")[0] for line_key in parts}):
        lines: list[Any] = [parts.get(line_key) for line_key in _lines(key, "")]
        whole = all(line and len(markups.points_of(line)) == 2 for line in lines)
        if whole and any(markups.was_dragged(line, grid) for line in lines):
            dragged[key] = _DraggedPair(key.split("/")[1], _ends(lines[0]), _ends(lines[1]))
    return dragged


def _ends(line: Any) -> Ends:
    start, end = markups.points_of(line)
    return as_point(start), as_point(end)


def _pair_it_replaces(
    dragged: _DraggedPair, measurements: brain.Measurements, lesion_masks: list[Mask]
) -> brain.Diameters | None:
    samples = np.concatenate([np.linspace(*ends, 15) for ends in (dragged.longest, dragged.perpendicular)])
    overlaps = [sum(map(mask.contains, samples)) for mask in lesion_masks]
    if not any(overlaps):
        return None
    lesion = measurements.lesions[int(np.argmax(overlaps))]
    candidates = [pair for pair in lesion.diameters if pair.region == dragged.region and not pair.manual]
    middle = np.mean(dragged.longest, 0)
    return min(
        candidates, key=lambda pair: math.dist(np.mean(pair.longest_ends_ras, 0), middle), default=None
    )


def _angle_degrees(pair: _DraggedPair) -> float:
    first, second = np.subtract(*pair.longest), np.subtract(*pair.perpendicular)
    return math.degrees(math.atan2(np.linalg.norm(np.cross(first, second)), abs(first @ second)))
