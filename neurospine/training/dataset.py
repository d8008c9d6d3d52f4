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
from neurospine.training.settings import Settings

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

    @property
    def labelled(self) -> bool:
        return "labels" in self.files or {"lumen", "sac"} <= self.files.keys()


@dataclass(frozen=True)
class Dataset:
    """`notes` say what was left out."""

    training: Sequence[Case]
    validation: Sequence[Case]
    unlabelled: Sequence[Case]
    notes: Sequence[str]

    def fingerprint(self) -> str:
        """Changes when a case is added, removed or relabelled, and gives nothing about them away."""
        groups = self.training, self.validation
        sums = [[file_checksum(path) for case in group for path in case.files.values()] for group in groups]
        return hashlib.sha256(repr((sums, len(self.unlabelled))).encode()).hexdigest()


def find_dataset(task: str, data: Path, settings: Settings) -> Dataset:
    """The cases under `data`. Subfolders named `train` and `validation` are the split, if both exist."""
    if not data.is_dir():
        raise InputError(f"{data} is not a folder. Give the folder that holds a folder for each patient.")
    named = {path.name.lower(): path for path in data.iterdir() if path.is_dir()}
    roots = [named["train"], named["validation"]] if {"train", "validation"} <= named.keys() else [data]
    notes: list[str] = []
    found = [_cases(task, root, settings.method == "shape-aware", notes) for root in roots]
    patients = _patients([case for cases in found for case in cases])
    if len(found) == 2:
        held_out = [patient for patient in patients if any(case in found[1] for case in patient)]
        if shared := [case for patient in held_out for case in patient if case in found[0]]:
            raise InputError(f"{shared[0].patient} is in both train and validation. Keep it in one.")
    else:
        held_out = _held_out([cases for cases in patients if any(c.labelled for c in cases)], data, settings)
    kept = [case for patient in patients if patient not in held_out for case in patient]
    kept.sort(key=lambda case: case.folder)
    return Dataset(
        training=[case for case in kept if case.labelled],
        validation=[case for patient in held_out for case in patient if case.labelled],
        unlabelled=[case for case in kept if not case.labelled],
        notes=notes,
    )


def _held_out(patients: list[list[Case]], data: Path, settings: Settings) -> list[list[Case]]:
    """Chosen by a hash, so that adding a patient moves few others."""
    if not settings.validation:
        return []
    if len(patients) < 2:
        raise InputError(
            f"{data} holds one patient, so none can be held out. Add more, or set the validation share to 0."
        )
    patients.sort(key=lambda cases: hashlib.sha256(f"{settings.seed} {cases[0].patient}".encode()).digest())
    return patients[: min(max(1, round(settings.validation * len(patients))), len(patients) - 1)]


def _cases(task: str, root: Path, unlabelled_too: bool, notes: list[str]) -> list[Case]:
    cases, left_out = [], []
    for folder in _folders(root):
        patient = _VISIT.sub("", (folder.relative_to(root).parts or [root.name])[0].lower())
        found = (_result if (folder / RECORD_FILE).exists() else _plain)(task, folder, patient)
        if isinstance(found, Case) and (found.labelled or unlabelled_too):
            cases.append(found)
        elif found:
            left_out.append(
                f"{folder} was left out: {found if isinstance(found, str) else 'it has no labels'}."
            )
    if not any(case.labelled for case in cases):
        advice = "Give each patient a folder with the scans and a file named labels."
        raise InputError(f"{root} holds no labelled {task} case. {left_out[0] if left_out else advice}")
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


def _plain(task: str, folder: Path, patient: str) -> Case | None:
    """The case in a folder, if it holds any image."""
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
    return Case(folder, patient, files, {}) if images else None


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
