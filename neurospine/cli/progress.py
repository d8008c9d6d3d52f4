"""Show progress in a terminal."""

import contextlib
from collections.abc import Iterator

from neurospine.progress import Progress


@contextlib.contextmanager
def progress_bar(*, hidden: bool = False, time_left: bool = False) -> Iterator[Progress]:
    """A bar that leaves no trace when done, and stays out of pipes and logs."""
    from tqdm import tqdm

    layout = "{percentage:3.0f}% |{bar:24}| " + ("{remaining} left  " if time_left else "") + "{desc}"
    with tqdm(total=1.0, bar_format=layout, leave=False, disable=hidden or None, smoothing=0) as bar:

        def show(fraction: float, step: str) -> None:
            bar.n = min(fraction, 1.0)
            bar.set_description_str(step)

        yield show
