"""A spine's measurements, coded for the DICOM structured report."""

from neurospine.results import Code
from neurospine.results import findings as coded
from neurospine.results.findings import Finding, Quantity, own_code
from neurospine.spine.geometry.body import Body
from neurospine.spine.measurements import Measurements, Vertebra

_HEIGHTS = [
    own_code(f"HEIGHT-{side[:3].upper()}", f"{side} height") for side in ("Anterior", "Middle", "Posterior")
]
_HEIGHT_LOSS = own_code("HEIGHT-LOSS", "Vertebral height loss")
_GENANT = own_code("GENANT", "Genant range of height loss")
_LEVEL = own_code("LEVEL", "How the level was found")
_LEVEL_ANSWERS = {
    True: own_code("ESTIMATED", "Estimated"),
    False: own_code("COUNTED", "Counted from a landmark"),
}


def spine_findings(measurements: Measurements) -> list[Finding]:
    """One for each vertebra, under its segment's name."""
    level = {_LEVEL: _LEVEL_ANSWERS[measurements.levels_estimated]}
    return [
        Finding(
            vertebra.level,
            _quantities(vertebra, vertebra.body),
            assessments=level | _grade(vertebra.genant_grade),
        )
        if vertebra.body
        else Finding(vertebra.level, assessments=level)
        for vertebra in measurements.vertebrae
    ]


def _grade(grade: int | None) -> dict[Code, Code]:
    return {} if grade is None else {_GENANT: own_code(f"GENANT-{grade}", f"Grade {grade}")}


def _quantities(vertebra: Vertebra, body: Body) -> list[Quantity]:
    heights = zip(_HEIGHTS, body.heights_mm, body.height_lines_ras, strict=True)
    return [
        *(Quantity(concept, mm, coded.MM, ends_ras=ends) for concept, mm, ends in heights),
        Quantity(_HEIGHT_LOSS, vertebra.height_loss_percent, coded.PERCENT),
        Quantity(coded.ATTENUATION, vertebra.trabecular_hu, coded.HU, coded.MEAN),
        Quantity(coded.ATTENUATION, vertebra.trabecular_sd_hu, coded.HU, coded.STANDARD_DEVIATION),
    ]
