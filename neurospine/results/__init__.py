"""What a task returns, and the folder that stores it."""

from neurospine.results.folder import check_destination, read_record
from neurospine.results.provenance import Provenance
from neurospine.results.result import Result
from neurospine.results.seg_nrrd import read_segmentation
from neurospine.results.segment import Segment, SegmentKind, label_map
from neurospine.results.terminology import Code, Terminology

__all__ = [
    "Code",
    "Provenance",
    "Result",
    "Segment",
    "SegmentKind",
    "Terminology",
    "check_destination",
    "label_map",
    "read_record",
    "read_segmentation",
]
