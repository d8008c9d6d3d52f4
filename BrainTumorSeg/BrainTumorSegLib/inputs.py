"""Which volumes belong together, so that the selectors never fill themselves from two studies."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import slicer

from neurospine import brain
from NeuroSpineLib.scene import folders, volumes

_SEQUENCE_WORD = re.compile(r"(?i)t[12](?!\d)|flair|(?<!\d)[23]d")
_SERIES_NUMBER = re.compile(r"^\d{1,2}(?!\d)")


def newest_study() -> dict[Any, str]:
    """The volumes of the study that was loaded last, each with the sequence that its name speaks of."""
    named = {
        volume: sequence
        for volume in volumes.scans_in_scene()
        if (sequence := brain.recognise_sequence(volume.GetName()))
    }
    origins = {volume: _origin(volume) for volume in named}
    newest = next(reversed(origins.values()), None)
    return {volume: sequence for volume, sequence in named.items() if origins[volume] == newest}


def by_sequence(study: dict[Any, str]) -> dict[str, Any]:
    """A sequence with several candidates is left for the user to choose."""
    counts = Counter(study.values())
    return {sequence: volume for volume, sequence in study.items() if counts[sequence] == 1}


def _origin(volume: Any) -> tuple[object, ...]:
    """The DICOM study that a volume is filed under or else its folders, and the case's number in its name."""
    parent = folders.folder_of(volume)
    if slicer.mrmlScene.GetSubjectHierarchyNode().GetItemLevel(parent) == "Study":
        return (parent,)
    file = volume.GetStorageNode() and volume.GetStorageNode().GetFileName()
    case = _SERIES_NUMBER.sub("", _SEQUENCE_WORD.split(volume.GetName())[0])
    return parent, Path(file).parent if file else None, re.findall(r"\d+", case)
