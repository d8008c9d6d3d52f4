"""Images, the grids they lie on, and masks on those grids.

Arrays are indexed (k, j, i). Points are RAS millimetres, as in Slicer; only SimpleITK sees LPS.
"""

from neurospine.images.alignment import Aligner, Alignment, align
from neurospine.images.boxes import Box, bounding_box
from neurospine.images.grid import Ends, Grid, Point, as_point, format_point
from neurospine.images.header import Header
from neurospine.images.mask import Mask
from neurospine.images.motion import moved
from neurospine.images.read import read_header, read_image
from neurospine.images.resample import resample
from neurospine.images.scan import ImageSource, Scan, open_scan
from neurospine.images.write import write_image

__all__ = [
    "Aligner",
    "Alignment",
    "Box",
    "Ends",
    "Grid",
    "Header",
    "ImageSource",
    "Mask",
    "Point",
    "Scan",
    "align",
    "as_point",
    "bounding_box",
    "format_point",
    "moved",
    "open_scan",
    "read_header",
    "read_image",
    "resample",
    "write_image",
]
