"""The measurements as a DICOM measurement report (template 1500)."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.codedict import codes

from neurospine.results.dicom.common import PRODUCT, concept, finished, new_series, reference, usable
from neurospine.results.dicom.source import SourceSeries
from neurospine.results.findings import CM3, VOLUME, VOXEL_SUM, Finding, Quantity
from neurospine.results.terminology import Code
from neurospine.version import __version__

if TYPE_CHECKING:
    from neurospine.results.result import Result

_SOURCE = Code("SCT", "260753009", "Source")
_DEVICE_UID = "2.25.206841130992026242462251683134310695571"
"""Stands for this software on every computer, so that it tells nothing about one."""


def build_report(
    result: "Result[Any]", source: SourceSeries, segmentation: Dataset | None, series_number: int
) -> Dataset:
    findings = result.findings()
    stated = {finding.name: finding for finding in findings}
    groups = [_summary(result)]
    for segment in result.segments:
        finding = stated.get(segment.name, Finding(segment.name))
        quantities = [replace(quantity, ends_ras=None) for quantity in finding.quantities]
        if not any(quantity.concept == VOLUME for quantity in quantities):
            quantities.insert(0, Quantity(VOLUME, segment.mask.volume_ml, CM3, method=VOXEL_SUM))
        terms = segment.kind.terminology
        finding = replace(finding, type=finding.type or terms.type)
        groups.append(_group(replace(finding, quantities=quantities), source, segmentation, terms.region))
        # The template for a segment's measurements allows no coordinates.
        if lengths := [quantity for quantity in finding.quantities if quantity.ends_ras]:
            groups.append(_group(Finding(f"{segment.name} lines", lengths, finding.type), source))
    groups += [_group(finding, source) for finding in findings if finding.name not in result.masks]
    device = hd.sr.DeviceObserverIdentifyingAttributes(_DEVICE_UID, name=PRODUCT)
    report = hd.sr.MeasurementReport(
        observation_context=hd.sr.ObservationContext(
            observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device)
        ),
        procedure_reported=codes.SCT.ImagingProcedure,
        imaging_measurements=groups,
    )
    first, *others = {frame.path: frame for frame in source.frames}.values()
    dataset = hd.sr.Comprehensive3DSR(
        evidence=[usable(first), *map(reference, others), *([segmentation] if segmentation else [])],
        content=report[0],
        is_complete=True,
        **new_series(series_number, f"{result.title} measurements (research)"),
    )
    return finished(dataset)


def _summary(result: "Result[Any]") -> hd.sr.MeasurementsAndQualitativeEvaluations:
    """The notes qualify the figures, so they travel with them."""
    group = hd.sr.MeasurementsAndQualitativeEvaluations(hd.sr.TrackingIdentifier(identifier="Summary"))
    edited = ["Corrected by hand."] if result.provenance.edited else []
    for text in result.headline(), *result.notes, *edited, "Research software, not a medical device.":
        group[0].ContentSequence.append(hd.sr.TextContentItem(codes.DCM.Comment, text, "CONTAINS"))
    return group


def _group(
    finding: Finding, source: SourceSeries, segmentation: Dataset | None = None, site: Code | None = None
) -> Any:
    """A finding's group, which points to the segment of its name if there is one."""
    content: dict[str, Any] = {
        "finding_type": concept(finding.type) if finding.type else None,
        "finding_sites": [hd.sr.FindingSite(concept(site))] if site else None,
        "algorithm_id": hd.sr.AlgorithmIdentification(PRODUCT, __version__),
        "measurements": [_measurement(each, source) for each in finding.quantities if each.value is not None],
        "qualitative_evaluations": [
            hd.sr.QualitativeEvaluation(concept(question), concept(answer))
            for question, answer in finding.assessments.items()
        ],
    }
    for segment in segmentation.SegmentSequence if segmentation else ():
        if segment.TrackingID == finding.name and segmentation:
            referenced = hd.sr.ReferencedSegment(
                segmentation.SOPClassUID,
                segmentation.SOPInstanceUID,
                segment.SegmentNumber,
                source_series=hd.sr.SourceSeriesForSegmentation(source.frames[0].code("SeriesInstanceUID")),
            )
            return hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
                hd.sr.TrackingIdentifier(segment.TrackingUID, finding.name),
                referenced_segment=referenced,
                **content,
            )
    return hd.sr.MeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(identifier=finding.name), **content
    )


def _measurement(quantity: Quantity, source: SourceSeries) -> hd.sr.Measurement:
    measurement = hd.sr.Measurement(
        concept(quantity.concept),
        round(float(quantity.value or 0), 4),
        concept(quantity.unit),
        derivation=concept(quantity.derivation) if quantity.derivation else None,
        method=concept(quantity.method) if quantity.method else None,
    )
    if quantity.ends_ras:
        line = hd.sr.Scoord3DContentItem(
            concept(_SOURCE),
            "POLYLINE",
            source.to_patient(quantity.ends_ras),
            source.frames[0].code("FrameOfReferenceUID"),
            relationship_type="INFERRED FROM",
        )
        measurement[0].ContentSequence = [*measurement[0].get("ContentSequence", ()), line]
    return measurement
