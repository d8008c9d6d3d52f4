"""Find the cases in a data folder, and split them by patient. No voxel is read here."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from neurospine.errors import InputError
from neurospine.images.read import is_image_file
from neurospine.results import read_record
from neurospine.results.corrections import current_outlines
from neurospine.results.folder import RECORD_FILE, file_checksum

# The files of a case that are not its scan, and the words by which each is known.
ROLES = {
    "brain": {"brain": r"brain ?mask|^brain$", "labels": r"labels?|seg|segmentation|truth"},
    "aneurysm": {"labels": r"labels?|seg|segmentation|truth", "lumen": "^lumen$", "sac": "^sac$"},
    "spine": {"labels": r"labels?|seg|segmentation|truth", "organs": "organs", "ignore": "ignore"},
}
_VISIT = re.compile(r"[_-]ses-.*|(?<=^brats-[a-z]{3}-\d{5})-\d{3}$")


@dataclass(frozen=True)
class Case:
    """`files` are by role. `inputs` are the scans that a result was made from; other cases hold their own."""

    folder: Path
    patient: str
    files: Mapping[str, Path]
    inputs: Mapping[str, str]


@dataclass(frozen=True)
class Dataset:
    """`notes` say what was left out."""

    training: Sequence[Case]
    validation: Sequence[Case]
    notes: Sequence[str]

    def fingerprint(self) -> str:
        """Changes when a case is added, removed or relabelled, and gives nothing about them away."""
        groups = self.training, self.validation
        sums = [[file_checksum(path) for case in group for path in case.files.values()] for group in groups]
        return hashlib.sha256(repr(sums).encode()).hexdigest()


def find_dataset(task: str, data: Path, validation_share: float, seed: int) -> Dataset:
    """The cases under `data`. Subfolders named `train` and `validation` are the split, if both exist."""
    if not data.is_dir():
        raise InputError(f"{data} is not a folder. Give the folder that holds a folder for each patient.")
    notes: list[str] = []
    named = {path.name.lower(): path for path in data.iterdir() if path.is_dir()}
    if {"train", "validation"} <= named.keys():
        training, validation = (_cases(task, named[name], notes) for name in ("train", "validation"))
        for patient in _patients([*training, *validation]):
            if any(case in training for case in patient) and any(case in validation for case in patient):
                raise InputError(f"{patient[0].patient} is in both train and validation. Keep it in one.")
        return Dataset(training, validation, notes)
    patients = _patients(_cases(task, data, notes))
    if validation_share and len(patients) < 2:
        raise InputError(
            f"{data} holds one patient, so none can be held out. Add more, or set the validation share to 0."
        )
    # By a hash, so that adding a patient moves few others.
    patients.sort(key=lambda cases: hashlib.sha256(f"{seed} {cases[0].patient}".encode()).digest())
    held_out = (
        min(max(1, round(validation_share * len(patients))), len(patients) - 1) if validation_share else 0
    )
    training, validation = (
        [c for cases in part for c in cases] for part in (patients[held_out:], patients[:held_out])
    )
    return Dataset(sorted(training, key=lambda case: case.folder), validation, notes)


def _cases(task: str, root: Path, notes: list[str]) -> list[Case]:
    cases, left_out = [], []
    for folder in _folders(root):
        patient = _VISIT.sub("", (folder.relative_to(root).parts or [root.name])[0].lower())
        found = (
            _result(task, folder, patient)
            if (folder / RECORD_FILE).exists()
            else _plain(task, folder, patient)
        )
        if isinstance(found, Case):
            cases.append(found)
        elif found:
            left_out.append(f"{folder} was left out: {found}.")
    if not cases:
        cause = (
            left_out[0] if left_out else "Give each patient a folder with the scans and a file named labels."
        )
        raise InputError(f"{root} holds no labelled {task} case. {cause}")
    notes += left_out
    return cases


def _folders(folder: Path) -> Iterator[Path]:
    yield folder
    for path in sorted(folder.iterdir()):
        if (
            path.is_dir()
            and not path.name.startswith(".")
            and not folder.resolve().is_relative_to(path.resolve())
        ):
            yield from _folders(path)


def _plain(task: str, folder: Path, patient: str) -> Case | str | None:
    """The case in a folder of images, or why there is none, or None if it holds no image."""
    images = sorted(path for path in folder.iterdir() if is_image_file(path))
    files: dict[str, Path] = {}
    for path in images:
        words = " ".join(re.findall(r"[a-z\d]+", re.sub(r"\.\w+(\.gz)?$", "", path.name.lower())))
        if role := next(
            (r for r, known in ROLES[task].items() if re.search(rf"\b(?:{known})\b", words)), None
        ):
            if role in files:
                raise InputError(f"{files[role]} and {path.name} are both named as {role}. Keep one there.")
            files[role] = path
    if "labels" in files or {"lumen", "sac"} <= files.keys():
        return Case(folder, patient, files, {})
    return "it has no labels" if images else None


def _result(task: str, folder: Path, patient: str) -> Case | str:
    """A result counts once someone has corrected it, in the panel or by saving over one of its files."""
    record = read_record(folder)
    if record["task"] != task:
        return f"it is a {record['task']} result"
    labels, saved_over = current_outlines(folder, record)
    if not (saved_over or record["provenance"]["edited"]):
        return "nobody has corrected it"
    if any(region["volume_ml"] is None for region in record.get("regions", {}).values()):
        return "one of its regions was not assessable"
    inputs = record["provenance"]["inputs"]
    if not inputs or None in inputs.values():
        return "its scans were not read from files"
    return Case(folder, patient, {"labels": labels}, inputs)


def _patients(cases: Sequence[Case]) -> list[list[Case]]:
    """Cases are one patient's if they share a top folder, or are made from the same scans."""
    folders = {case.folder.resolve() for case in cases}
    groups: list[tuple[set[object], list[Case]]] = []
    for case in cases:
        places = [
            place for path in map(Path, case.inputs.values()) for place in (path, *folders & {*path.parents})
        ]
        keys: set[object] = {case.patient, case.folder.resolve(), *places}
        joined = [group for group in groups if group[0] & keys]
        groups = [group for group in groups if not group[0] & keys]
        groups.append((keys.union(*(k for k, _ in joined)), [*(c for _, cs in joined for c in cs), case]))
    return [members for _, members in groups]
