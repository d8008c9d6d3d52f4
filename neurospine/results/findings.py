"""Measurements with coded names and units, as a DICOM structured report holds them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from neurospine.images import Ends
from neurospine.results.terminology import Code

OWN_SCHEME = "99NEUROSPINE"
"""DICOM reserves designators that start with 99 for private schemes."""

VOLUME = Code("SCT", "118565006", "Volume")
LONG_AXIS = Code("SCT", "103339001", "Long axis")
PERPENDICULAR_AXIS = Code("SCT", "131189007", "Perpendicular Axis")
DIAMETER = Code("SCT", "81827009", "Diameter")
HEIGHT = Code("DCM", "121207", "Height")
WIDTH = Code("SCT", "103355008", "Width")
AREA = Code("SCT", "42798000", "Area")
ATTENUATION = Code("DCM", "112031", "Attenuation Coefficient")

MAXIMUM = Code("SCT", "56851009", "Maximum")
MEAN = Code("SCT", "373098007", "Mean")
STANDARD_DEVIATION = Code("SCT", "386136009", "Standard Deviation")

RANO = Code("NCIt", "C114879", "RANO")
VOXEL_SUM = Code("DCM", "126030", "Sum of segmented voxel method for volume")

ANSWERS = {True: Code("SCT", "373066001", "Yes"), False: Code("SCT", "373067005", "No")}

MM = Code("UCUM", "mm", "mm")
MM2 = Code("UCUM", "mm2", "square millimeter")
MM3 = Code("UCUM", "mm3", "cubic millimeter")
CM3 = Code("UCUM", "cm3", "cubic centimeter")
HU = Code("UCUM", "[hnsf'U]", "Hounsfield unit")
PERCENT = Code("UCUM", "%", "Percent")
RATIO = Code("UCUM", "{ratio}", "ratio")
NO_UNITS = Code("UCUM", "1", "no units")


def own_code(value: str, meaning: str) -> Code:
    """A concept that DICOM has no code for. `value` has at most 16 characters, and never changes."""
    return Code(OWN_SCHEME, value, meaning)


@dataclass(frozen=True)
class Quantity:
    """One figure, left out if `value` is None. `ends_ras` is the line that a length was taken along."""

    concept: Code
    value: float | None
    unit: Code
    derivation: Code | None = None
    method: Code | None = None
    ends_ras: Ends | None = None


@dataclass(frozen=True)
class Finding:
    """What was measured on one thing. A finding named as a segment is that segment's.

    Every segment gets its volume by counting voxels, unless its finding states a `VOLUME`.
    `assessments` are answers that are no numbers, by their questions.
    """

    name: str
    quantities: Sequence[Quantity] = ()
    type: Code | None = None
    assessments: Mapping[Code, Code] = field(default_factory=dict)
