"""What the Segmentation and the report share: who made them, and whose study they join."""

import copy
from typing import Any

import highdicom as hd
from pydicom import Dataset
from pydicom.valuerep import DA, TM

from neurospine.images.dicom import Frame
from neurospine.results.dicom.source import IDENTITY
from neurospine.results.findings import OWN_SCHEME
from neurospine.results.terminology import Code
from neurospine.version import __version__

PRODUCT = "NeuroSpineSeg"

_MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime"),
)


def concept(code: Code) -> hd.sr.CodedConcept:
    return hd.sr.CodedConcept(code.value, code.scheme, code.meaning)


def new_series(number: int, description: str) -> dict[str, Any]:
    """The arguments for an object that is the only one of a new series."""
    return {
        "series_instance_uid": hd.UID(),
        "sop_instance_uid": hd.UID(),
        "series_number": number,
        "instance_number": 1,
        "series_description": description,
        "manufacturer": PRODUCT,
        "manufacturer_model_name": PRODUCT,
        "software_versions": __version__,
        "device_serial_number": "0",
        "coding_schemes": [
            hd.coding_schemes.CodingSchemeIdentificationItem(OWN_SCHEME, name=f"{PRODUCT} concepts")
        ],
    }


def usable(frame: Frame) -> Dataset:
    """A copy of a frame's header, without the flaws of scanners and anonymisers that highdicom stops at."""
    header = copy.deepcopy(frame.header)
    header.remove_private_tags()
    header.decode()
    header.pop("SpecificCharacterSet", None)
    for keyword in _MAY_BE_EMPTY:
        header.setdefault(keyword, "")
    if header.PatientSex not in ("M", "F", "O"):
        header.PatientSex = ""
    for keyword, parse in ("PatientBirthDate", DA), ("StudyDate", DA), ("StudyTime", TM):
        try:
            parse(header[keyword].value)
        except ValueError:
            header[keyword].value = ""
    if not frame.groups:
        header.pop("NumberOfFrames", None)
    return header


def reference(frame: Frame) -> Dataset:
    """As much of a frame's header as is needed to refer to it."""
    header = Dataset()
    for keyword in IDENTITY:
        setattr(header, keyword, frame.code(keyword))
    header.Rows, header.Columns = frame.shape
    return header


def finished(dataset: Dataset) -> Dataset:
    """UTF-8 holds any patient's name, and the notes' units."""
    dataset.SpecificCharacterSet = "ISO_IR 192"
    return dataset
