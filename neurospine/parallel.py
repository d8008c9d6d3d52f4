"""Overlap work that releases the interpreter's lock: compression, SimpleITK and NumPy."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_threads(function: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """Apply `function` to all items at once. Outcomes, and the first error, keep the items' order."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(function, items))
