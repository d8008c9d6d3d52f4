"""The segments as a DICOM Segmentation, with a frame on each source image that a segment crosses."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import highdicom as hd
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.sr.codedict import codes

from neurospine.images import Mask
from neurospine.results.dicom.common import PRODUCT, concept, finished, new_series, reference, usable
from neurospine.results.dicom.source import SourceSeries
from neurospine.results.segment import Segment
from neurospine.version import __version__

if TYPE_CHECKING:
    from neurospine.results.result import Result

Cuts = dict[int, Mask]
"""A segment on the source's frames, by their index."""

if hd.__version__.startswith("0.22."):
    # The last release for Slicer 5.10's pydicom uses this name, which its NumPy has dropped.
    vars(np).setdefault("float_", np.float64)

_SRGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def build_segmentation(result: "Result[Any]", source: SourceSeries, series_number: int) -> Dataset | None:
    """None if nothing is outlined. Empty segments are left out, as viewers fail on one without frames."""
    cuts = [(segment, _cut(segment.mask, source)) for segment in result.segments]
    cuts = [(segment, cut) for segment, cut in cuts if cut]
    if not cuts:
        return None
    used = sorted({frame for _, cut in cuts for frame in cut})
    if source.frames[0].groups:
        used = list(range(len(source.frames)))
    dataset = hd.seg.Segmentation(
        source_images=_source_images(source, used),
        pixel_array=_pixels([cut for _, cut in cuts], used, source.frames[0].shape),
        segmentation_type="BINARY",
        segment_descriptions=[_described(n, segment, result) for n, (segment, _) in enumerate(cuts, 1)],
        content_label=result.task.upper(),
        content_description="Research software, not a medical device",
        **new_series(series_number, f"{result.title} segmentation (research)"),
    )
    if source.frames[used[0]].code("LossyImageCompression") == "01":
        dataset.LossyImageCompression = "01"
    return finished(dataset)


def _cut(mask: Mask, source: SourceSeries) -> Cuts:
    """Sample by position, so that the order, tilt and spacing of the slices need no cases of their own."""
    if not mask:
        return {}
    heights = source.planes[0].to_index(source.origins_ras)[:, 0]
    reach = source.planes[0].to_index(mask.grid.corners_ras(mask.box))[:, 0]
    crossed = np.flatnonzero((heights >= reach.min()) & (heights <= reach.max())).tolist()
    return {index: cut for index in crossed if (cut := mask.onto(source.planes[index]))}


def _pixels(cuts: Sequence[Cuts], used: Sequence[int], shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """A label map or, only if segments overlap, a channel for each."""
    places = {frame: place for place, frame in enumerate(used)}
    pieces: list[tuple[int, Any, NDArray[np.bool_]]] = [
        (number, (places[frame], *mask.box[1:]), mask.voxels[0])
        for number, cut in enumerate(cuts, 1)
        for frame, mask in cut.items()
    ]
    labels = np.zeros((len(used), *shape), np.uint8)
    for number, box, voxels in pieces:
        labels[box][voxels] = number
    if all((labels[box][voxels] == number).all() for number, box, voxels in pieces):
        return labels
    channels = np.zeros((len(cuts), *labels.shape), np.uint8)
    for number, box, voxels in pieces:
        channels[number - 1][box] = voxels
    return np.moveaxis(channels, 0, -1)


def _source_images(source: SourceSeries, used: Sequence[int]) -> list[Dataset]:
    """The headers for highdicom, which copies from the first, with one geometry in all of them."""
    first, *others = (source.frames[index] for index in used)
    leading = usable(first)
    if not (leading.get("LossyImageCompressionRatio") and leading.get("LossyImageCompressionMethod")):
        leading.pop("LossyImageCompression", None)
    step_mm = round(source.planes[0].spacing[2], 6)
    # Viewers stack the frames by their spacing, which scanners leave out or give a sign.
    measures = hd.PixelMeasuresSequence(
        first.numbers("PixelSpacing"), abs(first.number("SliceThickness")) or step_mm, step_mm
    )
    orientation = hd.PlaneOrientationSequence("PATIENT", first.numbers("ImageOrientationPatient"))
    if first.groups:
        shared = leading.SharedFunctionalGroupsSequence[0]
        shared.PixelMeasuresSequence, shared.PlaneOrientationSequence = measures, orientation
        return [leading]
    images = [leading, *map(reference, others)]
    for image, frame in zip(images, (first, *others), strict=True):
        for geometry in measures, orientation, hd.PlanePositionSequence("PATIENT", frame.position):
            image.update(geometry[0])
    return images


def _described(number: int, segment: Segment, result: "Result[Any]") -> hd.seg.SegmentDescription:
    kind, terms = segment.kind, segment.kind.terminology
    family = codes.DCM.ArtificialIntelligence if result.provenance.models else codes.DCM.NeighborhoodAnalysis
    description = hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=kind.name,
        segmented_property_category=concept(terms.category),
        segmented_property_type=concept(terms.type),
        algorithm_type="SEMIAUTOMATIC" if result.user_guided or result.provenance.edited else "AUTOMATIC",
        algorithm_identification=hd.AlgorithmIdentificationSequence(PRODUCT, family, __version__),
        tracking_id=kind.name,
        tracking_uid=hd.UID(),
        anatomic_regions=[concept(terms.region)] if terms.region else None,
    )
    description.SegmentDescription = kind.title
    description.RecommendedDisplayCIELabValue = list(_cielab(kind.rgb).value)
    return description


def _cielab(rgb: Sequence[float]) -> hd.color.CIELabColor:
    """The highdicom that Slicer 5.10 can take has no such conversion."""
    gamma = np.array(rgb)
    linear = np.where(gamma > 0.04045, ((gamma + 0.055) / 1.055) ** 2.4, gamma / 12.92)
    relative = _SRGB_TO_XYZ @ linear / _SRGB_TO_XYZ.sum(1)
    x, y, z = np.where(relative > 0.008856, np.cbrt(relative), 7.787 * relative + 16 / 116)
    return hd.color.CIELabColor(float(np.clip(116 * y - 16, 0, 100)), 500 * (x - y), 200 * (y - z))
