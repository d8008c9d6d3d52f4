"""The coded meaning of a segment, as Slicer and DICOM record it."""

from dataclasses import dataclass

TERMINOLOGY_NAME = "Segmentation category and type - NeuroSpineSeg"
REGION_CONTEXT_NAME = "Anatomic codes - DICOM master list"


@dataclass(frozen=True)
class Code:
    scheme: str
    value: str
    meaning: str

    def __str__(self) -> str:
        return f"{self.scheme}^{self.value}^{self.meaning}"


ALTERED_STRUCTURE = Code("SCT", "49755003", "Morphologically Altered Structure")
ANATOMICAL_STRUCTURE = Code("SCT", "123037004", "Anatomical Structure")
BRAIN = Code("SCT", "12738006", "Brain")


@dataclass(frozen=True)
class Terminology:
    category: Code
    type: Code
    region: Code | None = None

    @property
    def slicer_entry(self) -> str:
        """The value of a segment's `TerminologyEntry` tag. No type or region has a modifier."""
        none = "^^"
        fields = (
            TERMINOLOGY_NAME,
            self.category,
            self.type,
            none,
            REGION_CONTEXT_NAME,
            self.region or none,
            none,
        )
        return "~".join(map(str, fields))
