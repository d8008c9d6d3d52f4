"""Run a task on a cohort, and sum it up in one table.

>>> from neurospine import batch
>>> batch.run("brain", "studies", "results")
"""

from neurospine.batch.cohort import Cohort
from neurospine.batch.folders import evaluate_folders
from neurospine.batch.outcome import Outcome
from neurospine.batch.schedule import run
from neurospine.batch.tasks import TASKS

__all__ = ["TASKS", "Cohort", "Outcome", "evaluate_folders", "run"]
