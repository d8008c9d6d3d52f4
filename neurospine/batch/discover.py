"""The cases in a folder: each is a folder of its own, or one image file."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from neurospine.batch.case import IMAGE, Case, natural_order
from neurospine.batch.output import is_output
from neurospine.batch.tasks import Task
from neurospine.brain import recognise_sequence
from neurospine.errors import InputError
from neurospine.images.read import is_image_file, stem
from neurospine.points import is_point_list, read_points

_REFERENCE = re.compile(
    r"(?:^|[\W_]+)(?:labels?|seg|segmentation|(?:ground.?)?truth|gt|reference|ref)$", re.IGNORECASE
)
_BY_PRODUCT = re.compile(r"(?<![a-z])(mask|guess|prediction|pred)(?![a-z])", re.IGNORECASE)
_OUTLINES = re.compile(r"[\W_]+(?:mask|pred|prediction|result)$", re.IGNORECASE)
_SCAN = re.compile(r"[\W_]+(?:cta?|mra|3dra|angio\w*|image|img|scan|dicom|0000)$", re.IGNORECASE)
_CLICKS = re.compile(r"([\W_]+(?:seed|click|point)s?)?(\.mrk)?\.(json|fcsv)$", re.IGNORECASE)


def is_reference(path: Path) -> bool:
    return is_image_file(path) and (
        path.name.lower().endswith(".seg.nrrd") or bool(_REFERENCE.search(stem(path)))
    )


def is_named_as_scan(path: Path) -> bool:
    return bool(_SCAN.search(f" {stem(path)}") or recognise_sequence(path.name))


def owner_name(path: Path) -> str:
    """The case that a file such as "case1_seg.nii.gz" belongs to."""
    return _REFERENCE.sub("", _OUTLINES.sub("", stem(path)))


def entries(folder: Path) -> list[Path]:
    """What a folder holds, without what is hidden and what a batch has written."""
    visible = (path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    return sorted((path for path in visible if not is_output(path)), key=lambda p: natural_order(p.name))


def only(
    candidates: list[Path], what: str, advice: str = "Leave one, or list the cases in a CSV."
) -> Path | None:
    if len(candidates) > 1:
        names = ", ".join(path.name for path in candidates)
        raise InputError(f"{candidates[0].parent} has several {what}: {names}. {advice}")
    return candidates[0] if candidates else None


def cases_in_folder(folder: Path, task: Task, output: Path) -> Iterator[Case]:
    paths = entries(folder)
    beside: dict[str, list[Path]] = {}
    for path in paths:
        if is_reference(path) or is_point_list(path):
            name = owner_name(path) if is_reference(path) else _CLICKS.sub("", path.name)
            beside.setdefault(name.casefold(), []).append(path)
    listed = [
        path
        for path in paths
        if (path.is_dir() or (_is_scan(path) and not task.takes_study)) and not output.is_relative_to(path)
    ]
    if not listed:
        each = "a subfolder for each study" if task.takes_study else "a subfolder or an image for each case"
        raise InputError(f"{folder} holds no cases. Give a folder with {each}, or a CSV that lists them.")
    short_names = Counter(_short_name(path) for path in listed)
    for path in listed:
        # "P1_seg" is the reference of "P1_ct" too, unless there is another scan that it may belong to.
        names = {stem(path).casefold(), *[_short_name(path)] * (short_names[_short_name(path)] == 1)}
        yield _case(path, task, [each for name in sorted(names) for each in beside.get(name, [])])


def _is_scan(path: Path) -> bool:
    return is_image_file(path) and not is_reference(path) and not _BY_PRODUCT.search(path.name)


def _short_name(path: Path) -> str:
    return _SCAN.sub("", stem(path)).casefold()


def _case(path: Path, task: Task, beside: list[Path]) -> Case:
    """One that cannot run still has a reference, so that the statistics count its failure."""
    references: list[Path] = []
    try:
        inside = entries(path) if path.is_dir() else []
        references = list(filter(is_reference, [*inside, *beside]))
        image = None if task.takes_study else only(list(filter(_is_scan, inside)), "scans")
        clicks = filter(is_point_list, [*inside, *beside] if task.takes_clicks else [])
        return Case(
            stem(path),
            {IMAGE: image or path},
            tuple(point for each in clicks for point in read_points(each)),
            only(references, "references"),
        )
    except (InputError, OSError) as error:
        return Case(stem(path), reference=next(iter(references), None), fault=str(error))
