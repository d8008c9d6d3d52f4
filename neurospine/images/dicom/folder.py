"""Sort the files of a folder into series, and never mix two."""

import itertools
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from neurospine.errors import InputError
from neurospine.images.dicom.frames import DamagedFile, Frame, is_dicom, read_frames
from neurospine.images.dicom.series import Series
from neurospine.images.paths import as_path, files_under

_SAME_SERIES = "PatientID", "StudyInstanceUID", "SeriesInstanceUID"
_SAME_GEOMETRY = 2e-3
_TELLS_VOLUMES_APART = (
    "EchoTime", "EchoNumbers", "ImageType", "FrameType", "TemporalPositionIdentifier", "AcquisitionNumber"
)  # fmt: skip
_BINARY_TELLS = "EffectiveEchoTime", "TemporalPositionIndex"
_MAX_VOLUMES_APART = 4
_MAX_LISTED = 20


def find_series(folder: Path, files: Iterable[Path] | None = None) -> list[Series]:
    """Every stack of slices in a folder and its subfolders, or among some of its `files`."""
    frames: list[Frame] = []
    damaged: list[DamagedFile] = []
    for path in filter(is_dicom, files_under(folder) if files is None else files):
        try:
            frames += filter(_is_placed, read_frames(path))
        except DamagedFile as error:
            damaged.append(error)
    stacks = [
        stack
        for series in _grouped(frames, lambda frame: (*map(frame.code, _SAME_SERIES), frame.shape))
        for parallel in _parallel(series)
        for stack in _volumes(parallel)
    ]
    stacks.sort(key=lambda stack: (_number(stack), stack.first.code("SeriesInstanceUID")))
    if damaged and not stacks:
        raise InputError(f"{damaged[0].path} is cut short or damaged. Copy or export the series again.")
    homes = [{frame.path.parent for frame in stack.frames} for stack in stacks]
    occupants = Counter(place for home in homes for place in {p for h in home for p in (h, *h.parents)})
    found = []
    for stack, key, home in zip(stacks, _keys(stacks), homes, strict=True):
        own = Path(os.path.commonpath(list(home))) if files is None else None
        uid = stack.first.code("SeriesInstanceUID")
        lost = [each.path for each in damaged if uid.startswith(each.series_uid) and each.path.parent in home]
        path = own.resolve() if own and occupants[own] == 1 else Path(f"{folder.resolve()}@{key}")
        found.append(replace(stack, key=key, path=path, damaged=tuple(lost)))
    return found


def open_series(source: str | os.PathLike[str]) -> Series:
    """The series that is the one volume in a folder, or that has this file, or that FOLDER@KEY names."""
    if isinstance(source, Series):
        return source
    path = as_path(source)
    if path.is_dir():
        return _only_volume(path)
    if is_dicom(path):
        return _series_of(path)
    if path.exists():
        advice = "Unpack it" if path.suffix.lower() == ".zip" else "Give a NIfTI, NRRD or MetaImage file"
        raise InputError(f"{path} is not an image file. {advice}, or give a DICOM folder.")
    folder, _, key = str(path).rpartition("@")
    if not folder or not Path(folder).is_dir():
        raise InputError(f"{path} does not exist. Check the path.")
    return choose_series(Path(folder), find_series(Path(folder)), key)


def choose_series(folder: Path, found: Sequence[Series], key: str) -> Series:
    for series in found:
        if series.key == key.strip().lower().lstrip("0") or series.key == key:
            return series
    raise InputError(f"{folder} has no series {key}. It has {listing(found) or 'none'}.")


def listing(found: Sequence[Series]) -> str:
    """Series in one line, with their study dates where there are several studies."""
    dated = len({series.study for series in found}) > 1
    lines = [f"{series}" + f" of {series.first.code('StudyDate') or 'no date'}" * dated for series in found]
    return "; ".join(lines[:_MAX_LISTED]) + f"; and {len(lines) - _MAX_LISTED} more" * (
        len(lines) > _MAX_LISTED
    )


def _only_volume(folder: Path) -> Series:
    found = find_series(folder)
    if not found:
        raise InputError(
            f"{folder} holds no DICOM slices with a position in the patient. "
            "Give a series' folder, or a NIfTI, NRRD or MetaImage file."
        )
    volumes = [series for series in found if series.is_volume] or found
    if len(volumes) > 1:
        patients = len({series.patient for series in volumes})
        raise InputError(
            f"{folder} holds {len(volumes)} series{f' of {patients} patients' * (patients > 1)}: "
            f'{listing(volumes)}. Choose one by its number, as in "{folder}@{volumes[0].key}".'
        )
    return volumes[0]


def _series_of(file: Path) -> Series:
    siblings = sorted(path for path in file.parent.iterdir() if path != file and path.name[0] != ".")
    # The file goes first so that it, and not a copy of it, is kept.
    found = [series for series in find_series(file.parent, [file, *siblings]) if file in series.files]
    if len(found) != 1:
        cause = f"holds {listing(found)}" if found else "is no readable slice of a scan"
        raise InputError(f"{file} {cause}. Give its folder.")
    return replace(found[0], path=file.resolve())


def _is_placed(frame: Frame) -> bool:
    cosines, spacing = frame.numbers("ImageOrientationPatient"), frame.numbers("PixelSpacing")
    return (
        (len(frame.position), len(cosines), len(spacing)) == (3, 6, 2)
        and abs(sum((*frame.position, *cosines, *spacing))) < np.inf
        and min(spacing) > 0
        and any(cosines[:3])
        and any(cosines[3:])
        and cosines[:3] != cosines[3:]
    )


def _grouped(frames: Iterable[Frame], key: Callable[[Frame], Hashable]) -> list[list[Frame]]:
    groups = defaultdict(list)
    for frame in frames:
        groups[key(frame)].append(frame)
    return list(groups.values())


def _parallel(frames: list[Frame]) -> list[list[Frame]]:
    """Split by orientation and pixel size, which sets apart a reference picture stored with the slices."""
    geometry = np.array([f.numbers("ImageOrientationPatient") + f.numbers("PixelSpacing") for f in frames])
    left = np.ones(len(frames), bool)
    groups = []
    while left.any():
        alike = left & (np.abs(geometry - geometry[left.argmax()]).max(1) < _SAME_GEOMETRY)
        groups.append(list(itertools.compress(frames, alike)))
        left &= ~alike
    return groups


def _volumes(frames: list[Frame]) -> list[Series]:
    """Drop copies of a file, and part echoes or phases that cover the same positions."""
    tells: list[Callable[[Frame], Hashable]] = [
        *(lambda frame, name=name: frame.code(name) for name in _TELLS_VOLUMES_APART),
        *(lambda frame, name=name: frame.text(name) for name in _BINARY_TELLS),
    ]
    whole = _stacked(frames)
    if whole.slice_count == len(frames):
        return [whole]
    copies = _grouped(
        frames, lambda f: (f.code("SOPInstanceUID"), f.code("InstanceNumber"), f.index, f.position)
    )
    frames = [same[0] for same in copies]
    whole = _stacked(frames)
    for tell in tells if whole.slice_count < len(frames) else ():
        parts = _grouped(frames, tell)
        if 1 < len(parts) <= _MAX_VOLUMES_APART:
            stacks = [_stacked(part) for part in sorted(parts, key=lambda part: _natural(tell(part[0])))]
            if all(stack.slice_count == len(stack.frames) for stack in stacks):
                return stacks
    return [whole]


def _natural(value: Hashable) -> tuple[int, str]:
    return len(str(value)), str(value)


def _stacked(frames: list[Frame]) -> Series:
    order = np.argsort(Series(tuple(frames)).heights_mm, kind="stable")
    return Series(tuple(frames[index] for index in order))


def _number(stack: Series) -> int:
    return int(np.nan_to_num(stack.first.number("SeriesNumber"), posinf=0, neginf=0))


def _keys(stacks: list[Series]) -> list[str]:
    """Series numbers. Where stacks share one they get letters, unless only one of them is a volume."""
    keys = []
    for number, group in itertools.groupby(stacks, _number):
        sharing = list(group)
        volumes = [stack for stack in sharing if stack.is_volume] or sharing
        letters = (
            "".join(each) for n in itertools.count(1) for each in itertools.product("abcdefghij", repeat=n)
        )
        keys += [f"{number}{'' if volumes == [stack] else next(letters)}" for stack in sharing]
    return keys
