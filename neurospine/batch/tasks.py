"""What a batch must know of each task: where its scans are, how to run it, and its columns in the table."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from neurospine import aneurysm, brain, spine
from neurospine.batch.case import IMAGE, Case
from neurospine.batch.outcome import Cell
from neurospine.brain.study.choice import choose_sources
from neurospine.errors import InputError
from neurospine.results import Result

Sources = Mapping[str, Any]
"""What `open_scan` takes, by role."""

Record = Mapping[str, Any]


class Task(ABC):
    name: ClassVar[str]
    models: ClassVar[Sequence[str]]
    segment: Callable[..., Result[Any]]
    takes_study: ClassVar[bool] = False
    takes_clicks: ClassVar[bool] = False

    def sources(self, case: Case) -> Sources:
        """The case's scans. No voxel is read."""
        if IMAGE not in case.inputs:
            raise InputError("It names no scan. Fill in its path.")
        return {IMAGE: case.inputs[IMAGE]}

    def run(self, case: Case, sources: Sources, **options: Any) -> Result[Any]:
        return self.segment(sources[IMAGE], **options)

    @abstractmethod
    def measurements(self, record: Record) -> dict[str, Cell]:
        """The columns of `summary.csv`, from a result's `measurements.json`."""


class Brain(Task):
    name, models, segment = "brain", brain.MODELS, staticmethod(brain.segment)
    takes_study = True

    def sources(self, case: Case) -> Sources:
        given = {name: case.inputs.get(name) for name in brain.SEQUENCES}
        try:
            return choose_sources(case.inputs.get(IMAGE), given)
        except InputError as error:
            if not re.search(rf" --({'|'.join(given)})\b", str(error)):
                raise
            raise InputError(f"{error} In a batch, these options are columns of a CSV.") from error

    def run(self, case: Case, sources: Sources, **options: Any) -> Result[Any]:
        return self.segment(**sources, **options)

    def measurements(self, record: Record) -> dict[str, Cell]:
        volumes = {f"{name}_volume_ml": region["volume_ml"] for name, region in record["regions"].items()}
        sums = {key: record[key] for key in ("enhancing_product_sum_mm2", "t2_flair_product_sum_mm2")}
        return {"lesions": len(record["lesions"]), **volumes, **sums}


class Aneurysm(Task):
    name, models, segment = "aneurysm", aneurysm.MODELS, staticmethod(aneurysm.segment)
    takes_clicks = True

    def run(self, case: Case, sources: Sources, **options: Any) -> Result[Any]:
        return self.segment(sources[IMAGE], case.seeds_ras, **options)

    def measurements(self, record: Record) -> dict[str, Cell]:
        """The first aneurysm's figures have plain names, and the second's start with `aneurysm2_`."""
        columns: dict[str, Cell] = {"aneurysms": len(record["aneurysms"])}
        for number, sac in enumerate(record["aneurysms"], 1):
            prefix = f"aneurysm{number}_" if number > 1 else ""
            columns |= {prefix + key: value for key, value in sac.items() if isinstance(value, int | float)}
        return columns


class Spine(Task):
    name, models, segment = "spine", spine.MODELS, staticmethod(spine.segment)

    def measurements(self, record: Record) -> dict[str, Cell]:
        vertebrae = record["vertebrae"]
        keys = (
            "anterior_height_mm",
            "middle_height_mm",
            "posterior_height_mm",
            "height_loss_percent",
            "trabecular_hu",
        )
        figures = {
            f"{each['level']}_{key}": each[key] for each in vertebrae for key in keys if each[key] is not None
        }
        return {
            "vertebrae": len(vertebrae),
            "levels": " ".join(each["level"] for each in vertebrae),
            **figures,
        }


TASKS: dict[str, Task] = {task.name: task for task in (Brain(), Aneurysm(), Spine())}
