"""Read exported DICOM objects back with pydicom alone, and validate them with dciodvfy."""

import os
import shutil
import subprocess

import numpy as np
import pydicom
import pytest

from neurospine.images import Mask

LPS_TO_RAS = np.array([-1, -1, 1])


def segment_points_ras(folder):
    """Each segment's pixel centres in the patient, by label."""
    dataset = pydicom.dcmread(folder / "segmentation.dcm")
    shared = dataset.SharedFunctionalGroupsSequence[0]
    along, down = np.reshape(list(shared.PlaneOrientationSequence[0].ImageOrientationPatient), (2, 3))
    row_mm, column_mm = shared.PixelMeasuresSequence[0].PixelSpacing
    labels = {segment.SegmentNumber: segment.SegmentLabel for segment in dataset.SegmentSequence}
    points = {label: [] for label in labels.values()}
    frames = dataset.pixel_array.reshape(-1, dataset.Rows, dataset.Columns)
    for pixels, groups in zip(frames, dataset.PerFrameFunctionalGroupsSequence, strict=True):
        origin = list(groups.PlanePositionSequence[0].ImagePositionPatient)
        label = labels[groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber]
        points[label].append(np.argwhere(pixels) @ np.array([down * row_mm, along * column_mm]) + origin)
    return {label: np.concatenate(parts) * LPS_TO_RAS for label, parts in points.items()}


def read_segments(folder, grid):
    """The segments as masks, on a grid that their pixels must coincide with."""
    masks = {}
    for label, points in segment_points_ras(folder).items():
        indices = grid.to_index(points)
        assert np.abs(indices - indices.round()).max() < 0.01
        voxels = np.zeros(grid.shape, bool)
        voxels[tuple(indices.round().astype(int).T)] = True
        masks[label] = Mask.from_array(voxels, grid)
    return masks


def read_groups(folder):
    """The report's content items by concept, within measurement groups by tracking identifier."""
    (measurements,) = _by_concept(pydicom.dcmread(folder / "measurements.dcm"))["Imaging Measurements"]
    groups = map(_by_concept, measurements.ContentSequence)
    return {group["Tracking Identifier"][0].TextValue: group for group in groups}


def figure(group, concept):
    """A measurement's value and its unit."""
    measured = group[concept][0].MeasuredValueSequence[0]
    return float(measured.NumericValue), measured.MeasurementUnitsCodeSequence[0].CodeValue


def line_ras(group, concept):
    (line,) = _by_concept(group[concept][0])["Source"]
    return np.reshape(line.GraphicData, (-1, 3)) * LPS_TO_RAS


def validation_errors(folder):
    if not shutil.which("dciodvfy"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs dciodvfy, from dicom3tools")
    files = sorted(folder.glob("*.dcm"))
    assert files
    runs = [
        subprocess.run(["dciodvfy", file], capture_output=True, text=True, errors="replace") for file in files
    ]
    return [line for run in runs for line in run.stderr.splitlines() if line.startswith(("Error", "Abort"))]


def _by_concept(item):
    children = {}
    for child in item.ContentSequence:
        children.setdefault(child.ConceptNameCodeSequence[0].CodeMeaning, []).append(child)
    return children
