"""Run a task on a cohort, and sum it up in one table.

>>> from neurospine import batch
>>> batch.run("brain", "studies", "results")
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neurospine.batch.cohort import Cohort
    from neurospine.batch.folders import evaluate_folders
    from neurospine.batch.outcome import Outcome
    from neurospine.batch.schedule import run
    from neurospine.batch.tasks import TASKS

__all__ = ["TASKS", "Cohort", "Outcome", "evaluate_folders", "run"]

_HOMES = dict(zip(__all__, ("tasks", "cohort", "outcome", "folders", "schedule"), strict=True))


def __getattr__(name: str) -> Any:
    """Imported on first use, so that workers can start, and limit their threads, before NumPy loads."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
