"""Tell an MR sequence from its name, as BraTS, BIDS, a scanner or a person would write it."""

import re
from collections.abc import Collection
from pathlib import Path

from neurospine.errors import InputError
from neurospine.images.read import is_image_file

SEQUENCES = {"t1": "T1", "t1c": "T1c", "t2": "T2", "flair": "FLAIR"}
"""Each sequence's key and its name for readers, in the order of the networks' channels."""


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])")


_NOT_A_SEQUENCE = _words(
    r"\w*mask|seg|segmentation|labels?|truth|t2 ?star|swi|dwi|adc|locali[sz]er|scout|map"
)
_T1 = _words(r"(?:3d)?t1(?:w|n|c|ce|gd|pre|post|wi)?(?!\d)|mp ?rage|f?spgr|bravo")
_T2 = _words(r"(?:3d)?t2(?:w|wi)?(?!\d)")
_FLAIR = _words(r"(?:3d)?flair|t2f|tirm|dark ?fluid")
_CONTRAST = _words(
    r"t1(?:c|ce|gd|post)|c|ce|gd|gado?|gadolinium|km|post(?! ?(?:op|rt|treat))|(?:post)?contrast"
)
_NO_CONTRAST = _words(
    r"t1n|(?:t1)?pre(?! ?(?:op|rt|treat))|native|(?:pre|no|non|wo|without) ?(?:contrast|gd|gad|ce)"
)


def recognise_sequence(name: str) -> str | None:
    """The key of the sequence that a file's, series' or node's name speaks of, or None."""
    text = re.sub(r"(?<=[a-z]{2})(?=T[12]|F)", " ", name).lower().replace("*", "star")
    text = re.sub(r"[\W_]+", " ", text)
    if _NOT_A_SEQUENCE.search(text):
        return None
    if t1 := _T1.search(text):  # "T1 FLAIR" is T1-weighted.
        # Only what follows counts: in "Smith C t1" the C is no contrast agent.
        tail = text[t1.start() :]
        before = re.search(r"(?<![a-z])(ce \w+ (\w+ \w+ )*|(ce|gd|post|contrast) )$", text[: t1.start()])
        return "t1c" if (before or _CONTRAST.search(tail)) and not _NO_CONTRAST.search(text) else "t1"
    if _FLAIR.search(text):
        return "flair"
    return "t2" if _T2.search(text) else None


def find_sequences(folder: Path, wanted: Collection[str]) -> dict[str, Path]:
    """The image files in a folder that are named as the wanted sequences."""
    if not folder.is_dir():
        cause = "is a file" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {cause}. Give the study's folder, or each file by its sequence.")
    files = sorted(path for path in folder.iterdir() if is_image_file(path))
    found = {}
    for sequence in wanted:
        candidates = [path for path in files if recognise_sequence(path.name) == sequence]
        if len(candidates) > 1:
            names = ", ".join(path.name for path in candidates)
            raise InputError(
                f"{folder} has several {SEQUENCES[sequence]} files: {names}. Choose with --{sequence}."
            )
        if candidates:
            found[sequence] = candidates[0]
    return found
