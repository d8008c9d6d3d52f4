"""Choose a study's sequences from names and headers, or say what there is to choose from."""

import re
from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from neurospine.brain.regions import assessable_regions
from neurospine.brain.sequences import SEQUENCES, names_something_else, recognise_sequence
from neurospine.brain.study.protocols import best_of, candidates_among
from neurospine.errors import InputError
from neurospine.images import ImageSource
from neurospine.images.paths import as_path, files_under
from neurospine.images.read import is_image_file, load
from neurospine.images.scan import volume_count, volumes_of

if TYPE_CHECKING:
    from neurospine.images.dicom import Series

LEAVE_OUT = "none"

_SERIES_KEY = re.compile(r"\d+[a-j]*", re.IGNORECASE)
_MAX_LISTED = 8


def choose_sources(
    study: str | PathLike[str] | None,
    given: Mapping[str, ImageSource | None],
    channels: str | Sequence[str] = (),
) -> dict[str, ImageSource]:
    """Each sequence's source. The first is the reference: T1c, or else the first there is.

    What is `given` overrides what the `study` folder has. It may also be a series number in that folder,
    or "none". No voxel is read, unless `study` is one file of several volumes, whose order is `channels`.
    """
    sources = {name: source for name, source in given.items() if source is not None}
    wanted = [name for name in SEQUENCES if name not in sources]
    sources = {name: source for name, source in sources.items() if _word(source) != LEAVE_OUT}
    keys = {name: _word(s) for name, s in sources.items() if study and _SERIES_KEY.fullmatch(_word(s))}
    sources = {name: _indexed(source) for name, source in sources.items() if name not in keys}
    if channels:
        sources |= {name: each for name, each in _channels(study, channels).items() if name in wanted}
    elif study is not None:
        sources |= _found_in(as_path(study), wanted, keys, list(series_among(sources).values()))
    _refuse_unusable(sources, study, "")
    _refuse_mixed(series_among(sources))
    order = sorted((name for name in SEQUENCES if name in sources), key=lambda name: name != "t1c")
    return {name: sources[name] for name in order}


def series_among(sources: Mapping[str, ImageSource]) -> dict[str, "Series"]:
    """The sources that are DICOM series, told apart without importing pydicom."""
    return {name: source for name, source in sources.items() if hasattr(source, "frames")}  # type: ignore[misc]


def _word(source: ImageSource) -> str:
    """What was typed, unless it is a path that exists."""
    is_word = isinstance(source, str | Path) and not Path(source).exists()
    return str(source).strip().lower() if is_word else ""


def _indexed(source: ImageSource) -> ImageSource:
    if not isinstance(source, str | Path) or (is_image_file(Path(source)) and not Path(source).is_dir()):
        return source
    from neurospine.images.dicom import open_series

    return open_series(source)


def _channels(study: str | PathLike[str] | None, channels: str | Sequence[str]) -> dict[str, ImageSource]:
    words = re.findall(r"[^\s,;]+", channels) if isinstance(channels, str) else channels
    names = [LEAVE_OUT if word.lower() == LEAVE_OUT else recognise_sequence(word) for word in words]
    used = [name for name in names if name != LEAVE_OUT]
    if study is None or None in used or len(set(used)) < len(used):
        raise InputError("Give one file as the study, and each channel once, as in flair,t1,t1c,t2.")
    loaded = load(study)
    if (count := volume_count(loaded.image)) != len(names):
        raise InputError(f"{study} holds {count} volumes, but {len(names)} channels were named. Name each.")
    volumes = zip(names, volumes_of(loaded.image), strict=True)
    return {str(name): loaded._replace(image=volume) for name, volume in volumes if name != LEAVE_OUT}


def _found_in(
    folder: Path, wanted: Collection[str], keys: Mapping[str, str], given: Sequence["Series"]
) -> Mapping[str, ImageSource]:
    """Image files in the folder itself, or else its DICOM series, or else image files further down."""
    if not folder.exists():
        raise InputError(f"{folder} does not exist. Give the study's folder, or each file by its sequence.")
    if not folder.is_dir():
        raise InputError(
            f"{folder} is a file. Give the study's folder (unpacked), or each file by its sequence; "
            "if this one holds several sequences, give their order with --channels."
        )
    if not keys and (files := _by_sequence(folder, sorted(folder.iterdir()))):
        return _one_file_each(folder, files, wanted)
    from neurospine.images.dicom import find_series

    found = find_series(folder)
    if found or keys:
        return _one_series_each(folder, found, wanted, keys, given)
    return _one_file_each(folder, _by_sequence(folder, files_under(folder)), wanted)


def _by_sequence(folder: Path, paths: list[Path]) -> dict[Path, tuple[str, Path]]:
    """Each image file that it or its subfolder names, with that sequence and the folder of its study."""
    named = {}
    for path in paths:
        if is_image_file(path) and path.is_file() and not names_something_else(path.name):
            by_folder = path.parent != folder and recognise_sequence(path.parent.name)
            if sequence := recognise_sequence(path.name) or by_folder:
                named[path] = sequence, path.parent.parent if by_folder else path.parent
    return named


def _one_file_each(
    folder: Path, files: Mapping[Path, tuple[str, Path]], wanted: Collection[str]
) -> dict[str, Path]:
    def listed(paths: Collection[Path]) -> str:
        names = [str(path.relative_to(folder)) for path in sorted(paths)]
        return ", ".join(names[:_MAX_LISTED]) + ", …" * (len(names) > _MAX_LISTED)

    if len(studies := {study for _, study in files.values()}) > 1:
        raise InputError(f"{folder} holds several studies: {listed(studies)}. Give one, or run a batch.")
    chosen = {}
    for name in wanted:
        paths = [path for path, (sequence, _) in files.items() if sequence == name]
        if len(paths) > 1:
            raise InputError(
                f"{folder} has several {SEQUENCES[name]} files: {listed(paths)}. Choose with --{name}."
            )
        if paths:
            chosen[name] = paths[0]
    return chosen


def _one_series_each(
    folder: Path,
    found: Sequence["Series"],
    wanted: Collection[str],
    keys: Mapping[str, str],
    given: Sequence["Series"],
) -> dict[str, "Series"]:
    from neurospine.images.dicom import choose_series, listing

    chosen = {name: choose_series(folder, found, key) for name, key in keys.items()}
    pinned = [*chosen.values(), *given]
    candidates = candidates_among([s for s in found if not pinned or s.study == pinned[0].study])
    if len(studies := {each.series.study for each in candidates}) > 1:
        patients = len({each.series.patient for each in candidates})
        raise InputError(
            f"{folder} holds {f'{patients} patients' if patients > 1 else f'{len(studies)} studies'}: "
            f"{listing([each.series for each in candidates])}. Give one study's folder, or pick the study by "
            f"one of its series, as in --{candidates[0].sequence} {candidates[0].series.key}."
        )
    taken = {_identity(series) for series in pinned}
    candidates = [each for each in candidates if _identity(each.series) not in taken]
    # Of two T1s either may be the one with contrast, so neither can be preferred for its slices.
    t1c_is_known = "t1c" not in wanted or any(each.sequence == "t1c" for each in candidates)
    doubts = {}
    for name in wanted:
        own = [each for each in candidates if each.sequence == name]
        best = best_of(own, by_geometry=name != "t1" or t1c_is_known)
        if len(best) > 1:
            doubts[name] = best
        elif best:
            chosen[name] = best[0]
    if doubts:
        unmarked = "t1" in doubts and not t1c_is_known
        lists = " ".join(f"{SEQUENCES[name]} may be {listing(best)}." for name, best in doubts.items())
        example = " ".join(f"--{name} {best[0].key}" for name, best in doubts.items())
        example += f" --t1c {doubts['t1'][-1].key}" if unmarked else ""
        raise InputError(
            f"{folder} has several candidates. {lists} {'None is marked as with contrast. ' * unmarked}"
            f"Choose by series number, as in {example}."
        )
    if not given:
        _refuse_unusable(chosen, folder, f" It has {listing(found)}.")
    return chosen


def _identity(series: "Series") -> tuple[Path, int]:
    return series.first.path.resolve(), series.first.index


def _refuse_unusable(sequences: Collection[str], study: object, contents: str) -> None:
    if not assessable_regions(sequences):
        found = "Only a T1 without contrast was found" if sequences else "No sequence was found"
        how = "series number" if contents else "file's name or"
        raise InputError(
            f"{found}{f' in {study}' if study else ''}.{contents} "
            f"Give a T1c, T2 or FLAIR, by its {how} as --t1c, --t2, --flair."
        )


def _refuse_mixed(series: Mapping[str, "Series"]) -> None:
    """An examination may be filed as two studies, so those of one patient and day can be given together."""
    names = list(series)
    for name in names:
        first, own = series[names[0]], series[name]
        day = own.first.code("StudyDate")
        if (modality := own.first.code("Modality")) not in ("MR", "OT", ""):
            raise InputError(f"{SEQUENCES[name]} ({own.path}) is {modality}, not MRI. Give an MR series.")
        if own.study != first.study and not (
            own.patient == first.patient and day == first.first.code("StudyDate") != ""
        ):
            kind = "studies" if own.patient == first.patient else "patients"
            raise InputError(
                f"{SEQUENCES[names[0]]} ({first.path}) and {SEQUENCES[name]} ({own.path}) are from different "
                f"{kind}. Give sequences of one examination."
            )
