"""The cases in a folder: each is a folder of its own, or one image file."""

import re
from collections.abc import Iterator
from pathlib import Path

from neurospine.batch.case import IMAGE, Case, natural_order, stem
from neurospine.batch.tasks import Task
from neurospine.errors import InputError
from neurospine.images.read import is_image_file
from neurospine.points import read_points

_REFERENCE = re.compile(
    r"(?:^|[\W_]+)(?:labels?|seg|segmentation|(?:ground.?)?truth|gt|reference|ref)$", re.IGNORECASE
)
_BY_PRODUCT = re.compile(r"(?<![a-z])(mask|guess|prediction|pred)(?![a-z])", re.IGNORECASE)


def is_reference(path: Path) -> bool:
    return is_image_file(path) and (
        path.name.lower().endswith(".seg.nrrd") or bool(_REFERENCE.search(stem(path)))
    )


def owner_name(path: Path) -> str:
    """The case that a file such as "case1_seg.nii.gz" belongs to."""
    return _REFERENCE.sub("", stem(path))


def entries(folder: Path) -> list[Path]:
    """What a folder holds, without what is hidden."""
    visible = (path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    return sorted(visible, key=lambda path: natural_order(path.name))


def only(candidates: list[Path], what: str) -> Path | None:
    if len(candidates) > 1:
        names = ", ".join(path.name for path in candidates)
        raise InputError(
            f"{candidates[0].parent} has several {what}: {names}. Leave one, or list the cases in a CSV."
        )
    return candidates[0] if candidates else None


def cases_in_folder(folder: Path, task: Task, output: Path) -> Iterator[Case]:
    paths = entries(folder)
    beside: dict[str, list[Path]] = {}
    for path in paths:
        beside.setdefault(owner_name(path) if is_reference(path) else path.name.partition(".")[0], []).append(
            path
        )
    for path in paths:
        is_scan = is_image_file(path) and not is_reference(path) and not task.takes_study
        if not (is_scan or path.is_dir()) or output.is_relative_to(path):
            continue
        try:
            yield _case(path, task, beside.get(stem(path), []) if is_scan else entries(path))
        except (InputError, OSError) as error:
            yield Case(stem(path), fault=str(error))


def _case(path: Path, task: Task, companions: list[Path]) -> Case:
    image = path
    if path.is_dir() and not task.takes_study:
        scans = [each for each in companions if is_image_file(each) and not is_reference(each)]
        image = only([each for each in scans if not _BY_PRODUCT.search(each.name)], "scans") or path
    clicks = [each for each in companions if each.suffix.lower() == ".json" and task.takes_clicks]
    return Case(
        stem(path),
        {IMAGE: image},
        tuple(point for each in clicks for point in read_points(each)),
        only(list(filter(is_reference, companions)), "references"),
    )
