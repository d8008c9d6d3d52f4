"""Show progress in a terminal or a log."""

import contextlib
import sys
import time
from collections.abc import Iterator

from neurospine.progress import Progress

_LOG_EVERY_S = 60


@contextlib.contextmanager
def progress_bar(*, hidden: bool = False, time_left: bool = False) -> Iterator[Progress]:
    """A bar that leaves no trace when done. In a pipe or log, only work with `time_left` shows, as lines."""
    from tqdm import tqdm

    if time_left and not hidden and not sys.stderr.isatty():
        yield _logged()
        return
    layout = "{percentage:3.0f}% |{bar:24}| " + ("{remaining} left  " if time_left else "") + "{desc}"
    with tqdm(total=1.0, bar_format=layout, leave=False, disable=hidden or None, smoothing=0) as bar:

        def show(fraction: float, step: str) -> None:
            bar.n = min(fraction, 1.0)
            bar.set_description_str(step)

        yield show


def _logged() -> Progress:
    """A line for each tenth of the work, and one a minute in between."""
    from tqdm import tqdm

    started = last = time.monotonic()
    tenths = 0

    def log(fraction: float, step: str) -> None:
        nonlocal last, tenths
        now = time.monotonic()
        if int(10 * fraction) > tenths or now - last > _LOG_EVERY_S:
            last, tenths = now, int(10 * fraction)
            left = tqdm.format_interval((now - started) * max(1 / fraction - 1, 0)) if fraction else "?"
            print(f"{fraction:4.0%}  {left} left  {step}", file=sys.stderr, flush=True)

    return log
