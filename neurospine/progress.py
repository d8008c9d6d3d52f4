"""How long work reports its progress, and how it is stopped."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the fraction done and the step now starting. Raise `Cancelled` from it to stop."""


def silent(fraction: float, step: str) -> None:
    """Ignore progress."""


def between(progress: Progress, start: float, end: float) -> Progress:
    """Map a step's own progress, 0 to 1, onto its share of the whole."""
    return lambda fraction, step: progress(start + fraction * (end - start), step)
