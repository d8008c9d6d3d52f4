"""Tell an MR sequence from its name, as BraTS, BIDS, a scanner or a person would write it."""

import re
import unicodedata

SEQUENCES = {"t1": "T1", "t1c": "T1c", "t2": "T2", "flair": "FLAIR"}
"""Each sequence's key and its name for readers, in the order of the networks' channels."""


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])")


_BIDS_SUBJECT_OR_SESSION = re.compile(r"(?<![^_])(?:sub|ses)-[^\W_]+(?=_)")
_AGENT = r"c|ce|gd|gad\w*|dotarem|km|contraste?|cont"
_NOT_A_SEQUENCE = _words(
    r"\w*mask|seg|dseg|segmentation|labels?|truth|roi|(?:t[12])?map|phase|mip|subtract\w*|subtr"
    r"|sub(?= (?:nii|$))|locali[sz]er|scout|survey|t2 ?star\w*|hemo|swi|swan|dwi|dti|adc|diff|diffusion|perf"
    r"|perfusion|dsc|dce|asl|bold|tof|mra|ciss|fiesta|stir|[ctl]? ?spine"
)
_WEIGHTED = r"(?:w|wi|weighted)?"
_T1 = _words(
    rf"(?:[23]d|[sec]|ce|gd|pre|post)?t1{_WEIGHTED}(?:n|c|ce|gd|gad|km|pre|post|contrast|t?se|fs)?(?!\d)"
    r"|mp ?rage|f?spgr|bravo"
)
_T2 = _words(rf"(?:[23]d|[se])?t2{_WEIGHTED}(?:[tf]?se|fs)?(?!\d)")
_FLAIR = _words(r"(?:[23]d|[se]|t2w?)?flair|t2f|tirm|da(?:rk)? ?fl(?:uid)?")
_NOT_TIMING = r"(?! ?(?:op|rt|treat|surg|rad|chemo))"
_CONTRAST_AFTER = _words(
    rf"(?:t1{_WEIGHTED})?(?:{_AGENT}|enhanced|post{_NOT_TIMING}(?:{_AGENT})?)|(?:c|ce|gd|post)t1w?"
)
_CONTRAST_BEFORE = re.compile(
    r"(?<![a-z])(?:ce (?:\w+ )*|(?:gd|gad\w*|km|contrast(?: enhanced)?|post(?: ?contrast)?) "
    r"(?:(?:ax|axial|tra|sag|cor|[23]d) )*)$"
)
_NO_CONTRAST = _words(
    rf"t1n|pret1w?|nativ[eo]?|unenhanced|plain"
    rf"|(?:pre|no|non|wo|w o|without|ohne|sans|sin) ?(?:{_AGENT}|enhanced)"
)
_PRE = _words(rf"(?:t1w?)?pre{_NOT_TIMING}")


def recognise_sequence(name: str) -> str | None:
    """The key of the sequence that a file's, series' or node's name speaks of, or None."""
    text = _plain(name)
    if names_something_else(name):
        return None
    if _T1.search(text):  # "T1 FLAIR" is T1-weighted.
        return "t1c" if names_contrast(name) else "t1"
    if _FLAIR.search(text):
        return "flair"
    return "t2" if _T2.search(text) else None


def names_something_else(name: str) -> bool:
    """Whether the name is that of a mask, a localiser, diffusion or the like."""
    return bool(_NOT_A_SEQUENCE.search(_plain(name)))


def names_contrast(name: str) -> bool | None:
    """Whether a T1's name says that it was taken with contrast, or None if it does not say."""
    text = _plain(name)
    start = t1.start() if (t1 := _T1.search(text)) else 0
    # Only some words count before the weighting: in "Smith C t1" the C is no contrast agent.
    before, after = text[:start], text[start:]
    if _NO_CONTRAST.search(text) or _PRE.search(after):
        return False
    if _CONTRAST_AFTER.search(after) or _CONTRAST_BEFORE.search(before):
        return True
    return False if _PRE.search(before) else None


def _plain(name: str) -> str:
    """Lower-case words between single spaces, with "*", "+C" and camel case spelled out."""
    text = _BIDS_SUBJECT_OR_SESSION.sub("", unicodedata.normalize("NFKC", name))
    text = re.sub(r"(?<=[a-z]{2})(?=T[12])|(?<=[a-z])(?=F)", " ", text).lower()
    text = re.sub(r"\+ ?c\b|\bc ?\+", " gd ", text.replace("_", " ")).replace("*", "star")
    return re.sub(r"\W+", " ", text).strip() + " "
