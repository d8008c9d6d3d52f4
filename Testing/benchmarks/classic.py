"""The seeded methods from a simulated reader's marks, and what corrections gain on the weakest studies."""

import statistics
import time

from neurospine import brain
from neurospine.brain.correction import AUTOMATIC, Corrector
from neurospine.brain.correction.network import lesion_at
from neurospine.classic.seeded import METHODS, Seeds, outline
from neurospine.images import Mask
from neurospine.reports import Table, number
from Testing.benchmarks import _reader
from Testing.benchmarks._yardstick import brats_sized, yardstick_seconds
from Testing.data import brain_names, brain_pack, sequences_of
from Testing.shapes import dice

WEAKEST_COUNT = CORRECTION_COUNT = 3
NETWORKS, AROUND_THE_CLICK = "Both networks, unaided", "Fine network around the click"


def run():
    scores, times, weakest = {}, {}, []
    brain.segment(**brain.phantom().images, device="cpu")
    for name in brain_names("validation"):
        images, truth = _study(name)
        result, time_s = _timed(brain.segment, **images, device="cpu")
        outlines = [(NETWORKS, "none", result.masks["WT"], time_s), *_seeded(result, truth)]
        for title, marks, mask, time_s in outlines:
            scores.setdefault((title, marks), []).append(dice(mask, truth))
            times.setdefault(title, []).append(time_s)
        weakest = sorted([*weakest, (name, result, truth)], key=lambda case: _dice(*case[1:]))[:WEAKEST_COUNT]

    gains = {
        method.title: statistics.mean(_gain(result, truth, key) for _, result, truth in weakest)
        for key, method in METHODS.items()
    }
    gains["Spreading from the stroke"] = statistics.mean(_gain(*case[1:], AUTOMATIC) for case in weakest)

    def mean(values):
        return statistics.mean(values) if values else None

    rows = [
        [
            title,
            *(number(mean(scores.get((title, marks))), 3) for marks in ("none", "click", "box", "strokes")),
            number(mean(times.get(title)), 2),
            f"{gains[title]:+.3f}" if title in gains else "–",
        ]
        for title in times | gains
    ]
    columns = "Method", "Unaided", "One click", "A box", "Strokes", "Seconds", "Gain from three corrections"
    yield Table(f"Mean WT Dice on {len(times[NETWORKS])} validation studies", columns, rows)
    yield _corrections_table(weakest)


def _study(name):
    pack = brain_pack("validation", name)
    images = {sequence: brats_sized(image) for sequence, image in sequences_of(pack).items()}
    return images, Mask.from_image(brats_sized(pack["labels"]))


def _seeded(result, truth):
    """Each method's outline from each kind of mark that it takes. Only the largest lesion is marked."""
    lesion, images = truth.parts()[0], list(result.images.values())
    click, (inside, outside) = _reader.click(lesion), _reader.strokes(lesion)
    nothing, brain_mask = Mask.empty(truth.grid), result.preparation.brain()
    seed = Seeds.on(truth.grid, click).inside
    found, time_s = _timed(lesion_at, seed, "WT", nothing, result.images, brain_mask, "cpu")
    yield AROUND_THE_CLICK, "click", found.get("WT", nothing), time_s
    marks = {
        "click": {"inside": click},
        "box": {"box_ras": _reader.box(lesion)},
        "strokes": {"inside": inside, "outside": outside},
    }
    within = Mask.from_image(images[0])
    for key, method in METHODS.items():
        for kind in (
            ["strokes"] if method.needs_outside else ["click", "strokes"] if method.needs_inside else marks
        ):
            yield method.title, kind, *_timed(outline, images, **marks[kind], within=within, method=key)


def _corrected(result, truth, method):
    """The kind of each correction in turn, the result after it, and its time with measuring."""
    for _ in range(CORRECTION_COUNT):
        kind, marks = _reader.next_correction(result.masks["WT"], truth)
        options = marks if kind == "remove" else marks | {"method": method}
        start = time.perf_counter()
        result = getattr(Corrector.of(result), kind)(**options).applied_to(result)
        yield kind, result, time.perf_counter() - start


def _gain(result, truth, method):
    *_, (_, corrected, _) = _corrected(result, truth, method)
    return _dice(corrected, truth) - _dice(result, truth)


def _corrections_table(weakest):
    rows, figures, peer_s = [], [], yardstick_seconds()
    for name, result, truth in weakest:
        kinds, results, times = zip(*_corrected(result, truth, AUTOMATIC), strict=True)
        dices = [_dice(each, truth) for each in (result, *results)]
        figures.append([*dices, dices[-1] - dices[0], max(times)])
        rows.append([name, ", ".join(kinds), *_cells(figures[-1], peer_s)])
    *columns, slowest = zip(*figures, strict=True)
    rows.append(
        ["Mean, and the slowest", "", *_cells([*map(statistics.mean, columns), max(slowest)], peer_s)]
    )
    headings = (
        "Study",
        "Corrections",
        "Before",
        "After one",
        "Two",
        "Three",
        "Gain",
        "Slowest (s)",
        "Times faster",
    )
    title = f"WT Dice on the weakest studies, with the default method; the yardstick takes {peer_s:.1f} s"
    return Table(title, headings, rows, 2)


def _cells(figures, peer_s):
    *dices, gain, slowest_s = figures
    return [
        *(number(each, 3) for each in dices),
        f"{gain:+.3f}",
        number(slowest_s, 2),
        number(peer_s / slowest_s, 0),
    ]


def _dice(result, truth):
    return dice(result.masks["WT"], truth)


def _timed(work, *arguments, **options):
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start
