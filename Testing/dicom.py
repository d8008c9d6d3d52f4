"""Write images out as DICOM series, the way a scanner would. The patient is made up."""

import copy

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.valuerep import format_number_as_ds

PATIENT = {
    "PatientName": "Quillfeather^Marisol",
    "PatientID": "MRN7741902",
    "PatientBirthDate": "19580317",
    "PatientSex": "F",
    "AccessionNumber": "ACC5530817",
    "InstitutionName": "Larkspur Infirmary",
    "ReferringPhysicianName": "Okonkwo^Tobias",
}
IDENTIFIERS = "Quillfeather", "Marisol", "MRN7741902", "19580317", "ACC5530817", "Larkspur", "Okonkwo"
"""None of these may appear in anything that is not DICOM."""


def _mr(description, scanning, repetition_ms, echo_ms, **more):
    timing = {"ScanningSequence": scanning, "RepetitionTime": repetition_ms, "EchoTime": echo_ms}
    return {"SeriesDescription": description, **timing, **more}


PROTOCOL = {
    "t1": _mr("t1_se_tra", "SE", 550, 9, SeriesNumber=2),
    "t2": _mr("t2_tse_tra", "SE", 5200, 98, SeriesNumber=3),
    "flair": _mr("t2_tirm_tra_dark-fluid", ["SE", "IR"], 9000, 110, InversionTime=2500, SeriesNumber=4),
    "t1c": _mr(
        "t1_mprage_tra",
        ["GR", "IR"],
        1900,
        3,
        InversionTime=900,
        SeriesNumber=9,
        ContrastBolusAgent="Gadovist",
    ),
}
_OF_MODALITY = {
    "MR": {
        "SOPClassUID": uid.MRImageStorage,
        "ImageType": ["ORIGINAL", "PRIMARY", "OTHER"],
        "ScanningSequence": "RM",
        "SequenceVariant": "NONE",
        "MRAcquisitionType": "2D",
        **dict.fromkeys(["ScanOptions", "RepetitionTime", "EchoTime", "EchoTrainLength"]),
    },
    "CT": {
        "SOPClassUID": uid.CTImageStorage,
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "KVP": 120,
        "AcquisitionNumber": 1,
    },
}
_FUNCTIONAL_GROUPS = {
    "PlanePositionSequence": ["ImagePositionPatient"],
    "PlaneOrientationSequence": ["ImageOrientationPatient"],
    "PixelMeasuresSequence": ["PixelSpacing", "SliceThickness"],
    "PixelValueTransformationSequence": ["RescaleSlope", "RescaleIntercept"],
}


def write_study(images, folder, *, flat=False, **attributes):
    """Write sequences by name, each in a numbered subfolder unless `flat`, and return their files by name."""
    return {
        name: write_series(
            image,
            folder if flat else folder / f"SE{PROTOCOL[name]['SeriesNumber']}",
            **(PROTOCOL[name] | attributes),
        )
        for name, image in images.items()
    }


def write_series(image, folder, *, modality="MR", **attributes):
    """Write a file for each slice, and return them in the slices' order. `attributes` are DICOM keywords."""
    return write_datasets(slices_of(image, modality=modality, **attributes), folder)


def write_datasets(datasets, folder):
    """The files' names say nothing of their order."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"IM{dataset.SOPInstanceUID[-12:]}" for dataset in datasets]
    for dataset, path in zip(datasets, paths, strict=True):
        dataset.file_meta.MediaStorageSOPClassUID = dataset.SOPClassUID
        dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
        if pydicom.__version_info__[0] == "2":
            dataset.is_little_endian = True
            dataset.is_implicit_VR = dataset.file_meta.TransferSyntaxUID.is_implicit_VR
            dataset.save_as(path, write_like_original=False)
        else:
            dataset.save_as(path, enforce_file_format=True)
    return paths


def slices_of(image, *, modality="MR", **attributes):
    """A dataset for each slice, to be changed before it is written. Values that fit 16 bits are exact."""
    voxels = sitk.GetArrayViewFromImage(image)
    exact = voxels.dtype.kind in "iu" and np.abs(voxels).max() < 30000
    slope = 1 if exact else float(f"{np.abs(voxels).max() / 30000:.6g}")
    intercept = -1024 * (exact and modality == "CT")
    study = str([attributes.get(keyword) for keyword in ("PatientID", "StudyDate")])
    series = study + modality + str(attributes) + str(image.GetOrigin())
    common = {
        **PATIENT,
        **_OF_MODALITY[modality],
        "Modality": modality,
        "StudyInstanceUID": _uid("study", study),
        "FrameOfReferenceUID": _uid("frame", study),
        "SeriesInstanceUID": _uid("series", series),
        "StudyDate": "20240506",
        "StudyTime": "101500",
        "StudyID": "1",
        "SeriesNumber": 1,
        "PatientPosition": "HFS",
        "BodyPartExamined": "BRAIN" if modality == "MR" else "SPINE",
        **dict.fromkeys(["Manufacturer", "PositionReferenceIndicator"]),
        "ImageOrientationPatient": _decimals(np.reshape(image.GetDirection(), (3, 3)).T[:2].ravel()),
        "PixelSpacing": _decimals(image.GetSpacing()[1::-1]),
        "SliceThickness": _decimals(image.GetSpacing())[2],
        "Rows": image.GetHeight(),
        "Columns": image.GetWidth(),
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 1,
        **({"RescaleSlope": slope, "RescaleIntercept": intercept} if modality == "CT" or not exact else {}),
        **attributes,
    }
    datasets = []
    for index, pixels in enumerate(voxels):
        dataset = Dataset()
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        dataset.update(common)
        dataset.SOPInstanceUID = _uid(str(index), series)
        dataset.InstanceNumber = index + 1
        dataset.ImagePositionPatient = _decimals(image.TransformIndexToPhysicalPoint((0, 0, index)))
        dataset.PixelData = np.round((pixels.astype(float) - intercept) / slope).astype("<i2").tobytes()
        datasets.append(dataset)
    return datasets


def enhanced(slices):
    """The slices as one enhanced multi-frame object, with just the functional groups that place them."""
    whole = copy.deepcopy(slices[0])
    whole.SOPClassUID = uid.EnhancedMRImageStorage if whole.Modality == "MR" else uid.EnhancedCTImageStorage
    whole.NumberOfFrames = len(slices)
    whole.PixelData = b"".join(each.PixelData for each in slices)
    whole.SharedFunctionalGroupsSequence = [Dataset()]
    whole.PerFrameFunctionalGroupsSequence = [Dataset() for _ in slices]
    for group, keywords in _FUNCTIONAL_GROUPS.items():
        values = [{key: each.get(key) for key in keywords if key in each} for each in slices]
        shared = all(each == values[0] for each in values)
        items = whole.SharedFunctionalGroupsSequence if shared else whole.PerFrameFunctionalGroupsSequence
        for item, attributes in zip(items, values, strict=False):
            setattr(item, group, [Dataset()])
            item[group][0].update(attributes)
        for keyword in values[0]:
            del whole[keyword]
    return whole


def _uid(*sources):
    return uid.generate_uid(entropy_srcs=list(sources))


def _decimals(values):
    return [format_number_as_ds(round(float(value), 7)) for value in values]
