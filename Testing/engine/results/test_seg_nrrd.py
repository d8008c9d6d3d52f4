import pytest
from hypothesis import given

from neurospine.brain import REGIONS
from neurospine.images import Mask
from neurospine.results import Segment, read_segmentation
from neurospine.results.seg_nrrd import write_segmentation
from Testing.shapes import blobs, centred_grid, ellipsoid, grids, seeds


def segments_of(*masks):
    return [Segment(kind, mask) for kind, mask in zip(REGIONS.values(), masks, strict=True)]


@given(grids, seeds)
def test_overlapping_and_empty_segments_come_back_whole(tmp_path_factory, grid, seed):
    path = tmp_path_factory.mktemp("seg") / "a.seg.nrrd"
    segments = segments_of(blobs(grid, seed), blobs(grid, seed + 1, 0.02), Mask.empty(grid))
    write_segmentation(segments, grid, path)
    assert read_segmentation(path)[1] == [(each.name, each.kind.label_value, each.mask) for each in segments]


@pytest.mark.parametrize("offset_mm", [0, 13], ids=["nested", "apart"])
def test_slicer_reads_the_names_colours_codes_and_voxels_and_we_read_what_it_saves(tmp_path, offset_mm):
    slicer = pytest.importorskip("slicer")  # It cannot be installed beside the oldest VTK.
    from vtkmodules.vtkCommonCore import reference

    grid = centred_grid(44, (1, 1, 2), (10, 20, 30))
    segments = segments_of(*(ellipsoid(grid, 6 - place, (place * offset_mm, 0, 0)) for place in (-1, 0, 1)))
    write_segmentation(segments, grid, tmp_path / "ours.seg.nrrd")
    scene = slicer.vtkMRMLScene()
    node = scene.AddNode(slicer.vtkMRMLSegmentationNode())
    storage = scene.AddNode(slicer.vtkMRMLSegmentationStorageNode())
    storage.SetFileName(str(tmp_path / "ours.seg.nrrd"))
    assert storage.ReadData(node)
    for segment in segments:
        loaded, entry = node.GetSegmentation().GetSegment(segment.name), reference("")
        loaded.GetTag("TerminologyEntry", entry)
        assert (loaded.GetName(), entry.get()) == (segment.name, segment.kind.terminology.slicer_entry)
        assert loaded.GetColor() == pytest.approx(segment.kind.rgb, abs=1e-4)
    storage.SetFileName(str(tmp_path / "slicers.seg.nrrd"))
    assert storage.WriteData(node)
    for (name, value, mask), segment in zip(
        read_segmentation(tmp_path / "slicers.seg.nrrd")[1], segments, strict=True
    ):
        assert (name, value, mask.onto(grid)) == (segment.name, segment.kind.label_value, segment.mask)
