"""An aneurysm's measurements, coded for the DICOM structured report."""

from neurospine.aneurysm.measurements import Aneurysm
from neurospine.aneurysm.structures import HEIGHT, MAX_DIAMETER, NECK, WIDTH
from neurospine.results import findings as coded
from neurospine.results.findings import Finding, Quantity, own_code

_NECK = own_code("NECK", "Neck diameter")
_PARENT = own_code("PARENT", "Parent artery diameter")
_ASPECT_RATIO = own_code("ASPECT-RATIO", "Aspect ratio")
_DOME_TO_NECK = own_code("DOME-TO-NECK", "Dome-to-neck ratio")
_SIZE_RATIO = own_code("SIZE-RATIO", "Size ratio")
_NON_SPHERICITY = own_code("NON-SPHERICITY", "Non-sphericity index")
_NECK_TYPE = own_code("NECK-TYPE", "Type of neck")
_NECK_TYPES = {True: own_code("WIDE-NECK", "Wide neck"), False: own_code("NARROW-NECK", "Narrow neck")}


def aneurysm_finding(sac: Aneurysm) -> Finding:
    quantities = [
        Quantity(
            coded.DIAMETER, sac.max_diameter_mm, coded.MM, coded.MAXIMUM, ends_ras=sac.lines[MAX_DIAMETER]
        ),
        Quantity(coded.HEIGHT, sac.height_mm, coded.MM, ends_ras=sac.lines.get(HEIGHT)),
        Quantity(coded.WIDTH, sac.width_mm, coded.MM, ends_ras=sac.lines.get(WIDTH)),
        Quantity(_NECK, sac.neck_diameter_mm, coded.MM, ends_ras=sac.lines.get(NECK)),
        Quantity(_PARENT, sac.parent_diameter_mm, coded.MM),
        Quantity(coded.VOLUME, sac.volume_mm3, coded.MM3),
        Quantity(coded.AREA, sac.area_mm2, coded.MM2),
        Quantity(_ASPECT_RATIO, sac.aspect_ratio, coded.RATIO),
        Quantity(_DOME_TO_NECK, sac.dome_to_neck_ratio, coded.RATIO),
        Quantity(_SIZE_RATIO, sac.size_ratio, coded.RATIO),
        Quantity(_NON_SPHERICITY, sac.non_sphericity, coded.NO_UNITS),
    ]
    assessments = {} if sac.wide_neck is None else {_NECK_TYPE: _NECK_TYPES[sac.wide_neck]}
    return Finding(sac.name, quantities, assessments=assessments)
