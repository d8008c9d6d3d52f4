"""How an aneurysm's measurements read: the headline, the notes, the tables and the method."""

from collections.abc import Callable, Iterator, Mapping

from neurospine.aneurysm.geometry.voxels import on_edge
from neurospine.aneurysm.measurements import WIDE_DOME_TO_NECK, WIDE_NECK_MM, Aneurysm, Measurements
from neurospine.aneurysm.structures import VESSEL, sac_number
from neurospine.images import Mask, format_point
from neurospine.reports import Table, number

_MIN_VOXELS_ACROSS = 5
_NECK_WORDS = {True: "wide", False: "narrow", None: "none"}

OUTLINING = (
    "A network outlines the lumen and the sac in a box around each click. It was trained on angiograms "
    "simulated from real vessel shapes. The neck is the lowest plane that cuts the sac clear of the artery. "
    "Only the lumen is seen: thrombus and the wall are not measured."
)
SIZES = (
    "Sizes are taken on a sub-voxel marching-cubes surface. The maximum diameter joins the sac's two "
    "farthest points; the bounding box is its longest extent along the patient's axes. Height is "
    "perpendicular to the neck. Neck and width are hydraulic diameters (4 × area / perimeter) of the "
    "section at the neck and of the largest one parallel to it. The area leaves out the opening."
)
RATIOS = (
    "Aspect ratio is height / neck, and dome-to-neck is width / neck. Size ratio is the distance from the "
    "neck's centre to the farthest point of the dome, over the mean diameter of the widest adjoining artery "
    "at the neck's edge and 1.5 diameters further on. Non-sphericity is 0 for a hemisphere and 0.21 for a "
    f"sphere. A neck is wide from {WIDE_NECK_MM:g} mm, or with dome-to-neck under {WIDE_DOME_TO_NECK:g}."
)

_TABLES: list[tuple[str, int, dict[str, Callable[[Aneurysm], str]]]] = [
    (
        "Size (mm)",
        1,
        {
            "Maximum diameter": lambda sac: number(sac.max_diameter_mm),
            "Height": lambda sac: number(sac.height_mm),
            "Width": lambda sac: number(sac.width_mm),
            "Neck": lambda sac: number(sac.neck_diameter_mm),
            "Bounding box": lambda sac: number(sac.bounding_box_mm),
            "Parent artery": lambda sac: number(sac.parent_diameter_mm),
        },
    ),
    (
        "Shape",
        2,
        {
            "Neck": lambda sac: _NECK_WORDS[sac.wide_neck],
            "Aspect ratio": lambda sac: number(sac.aspect_ratio, 2),
            "Dome to neck": lambda sac: number(sac.dome_to_neck_ratio, 2),
            "Size ratio": lambda sac: number(sac.size_ratio, 2),
            "Non-sphericity": lambda sac: number(sac.non_sphericity, 2),
        },
    ),
    (
        "Volume and area",
        2,
        {
            "Centre": lambda sac: format_point(sac.centre_ras),
            "Volume (mm³)": lambda sac: number(sac.volume_mm3),
            "Area (mm²)": lambda sac: number(sac.area_mm2),
        },
    ),
]


def headline(measurements: Measurements) -> str:
    sacs = measurements.aneurysms
    if not sacs:
        return "No aneurysm was found."
    return f"{len(sacs)} aneurysm{'s' * (len(sacs) > 1)}: {'; '.join(map(_summary, sacs))}."


def notes(measurements: Measurements, masks: Mapping[str, Mask]) -> list[str]:
    if not measurements.aneurysms:
        return ["A tiny, shallow or fusiform aneurysm can be missed: read the images."]
    return [note for sac in measurements.aneurysms for note in _notes(sac, masks[sac.name])]


def tables(measurements: Measurements) -> list[Table]:
    sacs = measurements.aneurysms
    return [
        Table(
            title,
            ["Aneurysm", *columns],
            [[str(sac_number(sac.name)), *(cell(sac) for cell in columns.values())] for sac in sacs],
            text_columns,
        )
        for title, text_columns, columns in _TABLES
        if sacs
    ]


def _summary(sac: Aneurysm) -> str:
    size = f"maximum diameter {sac.max_diameter_mm:.1f} mm"
    if sac.neck_diameter_mm is None:
        return size
    by_ratio = sac.wide_neck and sac.neck_diameter_mm < WIDE_NECK_MM
    why = f", as dome-to-neck is under {WIDE_DOME_TO_NECK:g}" if by_ratio else ""
    return f"{size}, neck {sac.neck_diameter_mm:.1f} mm ({_NECK_WORDS[sac.wide_neck]}{why})"


def _notes(sac: Aneurysm, mask: Mask) -> Iterator[str]:
    if on_edge(mask):
        yield f"{sac.name} reaches the edge of the scan, and may be larger than measured."
    if sac.max_diameter_mm < _MIN_VOXELS_ACROSS * (voxel_mm := max(mask.grid.spacing)):
        yield f"{sac.name} is only a few voxels of {voxel_mm:.2g} mm across, so its measurements are rough."
    if len(pieces := mask.parts()) > 1:
        yield f"{sac.name} is in {len(pieces)} pieces, and only the largest is measured."
    if not sac.neck:
        yield f"{sac.name} has no neck to measure, as it does not open into the {VESSEL.name} segment."
    elif sac.neck.manual:
        yield f"The neck of {sac.name} was placed by hand."
    if sac.neck and sac.size_ratio is None:
        yield f"{sac.name} has no size ratio, as too little of its parent artery is outlined."
