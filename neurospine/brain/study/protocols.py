"""Tell which sequence a DICOM series is, from its description and from how it was acquired."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from neurospine.brain.sequences import names_contrast, names_something_else, recognise_sequence

if TYPE_CHECKING:
    from neurospine.images.dicom import Frame, Series

_OTHER_IMAGE_TYPES = {
    "DIFFUSION", "ADC", "FA", "TRACEW", "PERFUSION", "ASL", "FMRI", "P", "PHASE", "SUB", "SUBTRACTION", "MIP",
    "PROJECTION", "PJN",
}  # fmt: skip
_NO_AGENT = {"", "none", "no", "n", "na", "n/a", "0", "-", "nil", "native"}
_T2_ECHO_MS, _T1_ECHO_MS, _T1_GRADIENT_ECHO_MS = 60, 30, 10
_T1_REPETITION_MS, _T2_REPETITION_MS = 1000, 1500
_T1_INVERSION_MS, _FLAIR_INVERSION_MS = 400, 1500
_BALANCED_REPETITION_MS, _BALANCED_FLIP_DEGREES = 10, 35
_CLEARLY_THINNER = 1.9
_AXIAL_COSINE = 0.8


@dataclass(frozen=True)
class Candidate:
    """`rank` is higher for better evidence. `said_contrast` is what a T1's names say of contrast."""

    series: "Series"
    sequence: str
    rank: tuple[bool, ...]
    said_contrast: bool | None


def candidates_among(found: Sequence["Series"]) -> list[Candidate]:
    """The series that may be one of the four sequences."""
    candidates = [each for each in map(_candidate, found) if each]
    announced = [each.series for each in candidates if each.said_contrast]

    def is_before_contrast(each: Candidate) -> bool:
        """Some scanners put the agent on every series of an examination."""
        later = [
            _number(other) > _number(each.series) for other in announced if other.study == each.series.study
        ]
        return each.sequence == "t1c" and not each.said_contrast and bool(later) and all(later)

    return [replace(each, sequence="t1") if is_before_contrast(each) else each for each in candidates]


def best_of(candidates: Sequence[Candidate], *, by_geometry: bool = True) -> list["Series"]:
    """Those that nothing tells apart: by evidence, then by clearly thinner slices, then by lying axially."""
    best = [each.series for each in candidates if each.rank == max(other.rank for other in candidates)]
    if not by_geometry:
        return best
    best = [series for series in best if series.step_mm < _CLEARLY_THINNER * min(s.step_mm for s in best)]
    return [series for series in best if abs(series.axes[2, 2]) > _AXIAL_COSINE] or best


def _candidate(series: "Series") -> Candidate | None:
    frame = series.first
    if frame.code("Modality") != "MR" or not series.is_volume or series.image_type & _OTHER_IMAGE_TYPES:
        return None
    if names_something_else(series.description):
        return None
    folder_name = series.path.name if series.path.is_dir() else ""
    names = series.description, folder_name
    named = next(filter(None, map(recognise_sequence, names)), "").removesuffix("c")
    acquired = _weighting(frame)
    if named == "t2" and acquired in ("flair", "t2*"):
        named = acquired
    weighting = named or acquired
    if weighting not in ("t1", "t2", "flair"):
        return None
    said = None
    if weighting == "t1":
        telling = [name for name in names if name == series.description or recognise_sequence(name)]
        said = next((each for each in map(names_contrast, telling) if each is not None), None)
        weighting = "t1c" if (_has_agent(frame) if said is None else said) else "t1"
    consistent = acquired in ("", weighting.removesuffix("c"))
    return Candidate(series, weighting, (consistent, "DERIVED" not in series.image_type, bool(named)), said)


def _weighting(frame: "Frame") -> str:
    """What the timing gives, by the textbook ranges at 1.5 and 3 T. Empty if the header does not say."""
    repetition_ms = frame.number("RepetitionTime")
    echo_ms = frame.number("EchoTime") or frame.get("EffectiveEchoTime", 0)
    inversion_ms = frame.number("InversionTime") or float(frame.text("InversionTimes").partition(" ")[0] or 0)
    scanning = frame.code("ScanningSequence")
    if not repetition_ms or not echo_ms:
        return ""
    if "EP" in scanning or frame.code("EchoPlanarPulseSequence") == "YES":
        return "other"
    if "GR" in scanning or frame.code("EchoPulseSequence") == "GRADIENT":
        if repetition_ms < _BALANCED_REPETITION_MS and frame.number("FlipAngle") > _BALANCED_FLIP_DEGREES:
            return "other"
        return "t1" if echo_ms < _T1_GRADIENT_ECHO_MS else "t2*" if echo_ms < _T2_ECHO_MS else "other"
    if echo_ms >= _T2_ECHO_MS and repetition_ms >= _T2_REPETITION_MS:
        return "flair" if inversion_ms >= _FLAIR_INVERSION_MS else "other" if inversion_ms > 0 else "t2"
    t1_timing = repetition_ms < _T1_REPETITION_MS or _T1_INVERSION_MS <= inversion_ms < _FLAIR_INVERSION_MS
    return "t1" if echo_ms < _T1_ECHO_MS and t1_timing else "other"


def _has_agent(frame: "Frame") -> bool:
    named = frame.text("ContrastBolusAgent").strip().lower() not in _NO_AGENT
    coded = frame.get("ContrastBolusAgentSequence") and frame.code("ContrastBolusAgentAdministered") != "NO"
    return named or bool(coded) or frame.number("ContrastBolusVolume") > 0


def _number(series: "Series") -> float:
    return series.first.number("SeriesNumber")
