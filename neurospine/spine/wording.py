"""How a spine's measurements read: the headline, the notes, the table and the method."""

from neurospine.reports import Table, number
from neurospine.spine.levels import C2, READER, SACRUM_NAME
from neurospine.spine.measurements import MAX_GRADED_SLICE_MM, Measurements, Vertebra

_MAX_REASSURING_SLICE_MM = 2.05
"""In thicker slices a mild wedge can read as under 20%."""

WITH_PRIOR = (
    "A network finds the spine at 3 mm and outlines it at 1.25 mm. Its voxels vote for their vertebrae's "
    "centres, and one ordered chain of levels is fitted to the votes. With the network as its spatial prior, "
    "a hidden Markov random field ({method}) then settles each edge at the scan's own resolution."
)
WITHOUT_PRIOR = (
    "A hidden Markov random field ({method}) sorts all voxels but air into Gaussian classes, under a Potts "
    "prior that ties each to its neighbours. Bone is the brightest of them. No trained model is involved."
)
HEIGHTS = (
    "Heights run from endplate to endplate in each body's own mid-sagittal plane. Height loss is the "
    "greatest of wedge (anterior against posterior), biconcave (middle against posterior) and crush "
    "(posterior against the neighbours'). Genant's ranges were made for T4 to L4, and are not applied in the "
    "neck. They describe shape, and do not diagnose a fracture. C1 and C2 have no body to measure."
)
ATTENUATION = (
    "Trabecular attenuation is the mean and standard deviation in an oval column in the middle half of the "
    "body, at least 3 mm inside its surface. Contrast, tube voltage, cement and lesions all change it."
)

_ANCHORS = {SACRUM_NAME: "the sacrum", READER: "the one that the reader named"}


def headline(measurements: Measurements, prior: bool, slice_mm: float) -> str:
    vertebrae = measurements.vertebrae
    if measurements.bone_volume_ml:
        return f"Bone: {number(measurements.bone_volume_ml)} mL."
    if not vertebrae:
        if measurements.sacrum_volume_ml:
            return "Only the sacrum was found."
        return "No spine was found." if prior else "No bone was found."
    span = " to ".join(dict.fromkeys([vertebrae[0].level, vertebrae[-1].level]))
    found = f"{len(vertebrae)} vertebra{'e' * (len(vertebrae) > 1)}, {span}"
    found += " (estimated)" * measurements.levels_estimated + ", and the sacrum" * bool(
        measurements.sacrum_volume_ml
    )
    losses = [
        f"{opening} in {', '.join(f'{v.level} ({number(v.height_loss_percent, 0)}%)' for v in lost)}."
        for opening, borderline in (("Height loss", False), ("Borderline height loss", True))
        if (lost := [v for v in vertebrae if v.deformity and v.borderline == borderline])
    ]
    if not losses and slice_mm <= _MAX_REASSURING_SLICE_MM and any(vertebra.body for vertebra in vertebrae):
        losses = ["None measured has lost 20% of its height."]
    return " ".join([f"{found}.", *losses])


def notes(measurements: Measurements, prior: bool, slice_mm: float) -> list[str]:
    vertebrae, lines = measurements.vertebrae, []
    if measurements.bone_volume_ml:
        lines.append(
            "Intensity alone takes in ribs, hips and contrast, misses faint marrow, and names no vertebra."
        )
    elif not vertebrae:
        lines.append(
            f"{headline(measurements, prior, slice_mm)} Check that this is a CT that takes in the spine."
        )
    if measurements.values_are_hu is False:
        lines.append(
            "The scan's values are not HU, so no attenuation is given, and the outlines rest on a guess at "
            "their scale. Give the CT as the scanner wrote it."
        )
    if measurements.levels_estimated:
        cause = (
            f"counting from {_counted_from(measurements)} disagrees with the vertebrae's looks or "
            "number, as with six lumbar vertebrae"
            if measurements.level_anchors
            else "neither C1, C2 nor the sacrum was recognised, so all may be out by a level or more"
        )
        advice = "To renumber them all, name one in the panel or with --level."
        lines.append(f"The levels are estimated: {cause}. {advice}")
    for affected, consequence in (
        ([v for v in vertebrae if v.cut], "Cut by the scan's edge, so only the volume in view is given"),
        ([v for v in vertebrae if v.borderline], "Borderline, as one more slice of height would be normal"),
        ([v for v in vertebrae if v.metal], "Metal, so no attenuation and a less certain outline"),
        ([v for v in vertebrae if not (v.body or v.cut) and v.label_value > C2], "No body found to measure"),
    ):
        if affected:
            lines.append(f"{consequence}: {', '.join(vertebra.level for vertebra in affected)}.")
    if slice_mm > MAX_GRADED_SLICE_MM and any(vertebra.body for vertebra in vertebrae):
        lines.append(
            f"The slices are {slice_mm:.2g} mm apart: heights may be out by as much, "
            "so height loss is not graded."
        )
    return lines


def vertebra_table(measurements: Measurements) -> Table:
    source = "estimated" if measurements.levels_estimated else f"counted from {_counted_from(measurements)}"
    columns = (
        "Level",
        "Genant",
        "Height loss (%)",
        "Anterior (mm)",
        "Middle (mm)",
        "Posterior (mm)",
        "Trabecular (HU)",
        "Volume (mL)",
    )
    rows = [_row(vertebra) for vertebra in measurements.vertebrae]
    if measurements.sacrum_volume_ml:
        rows.append([SACRUM_NAME, "", *[number(None)] * 5, number(measurements.sacrum_volume_ml)])
    return Table(f"Vertebrae, with levels {source}", columns, rows, 2)


def _row(vertebra: Vertebra) -> list[str]:
    remarks = {
        "cut off": vertebra.cut,
        f"{vertebra.genant_grade} ({vertebra.genant_range})": vertebra.genant_range,
        "borderline": vertebra.borderline,
        f"{vertebra.deformity}": vertebra.deformity,
    }
    attenuation = number(vertebra.trabecular_hu, 0, "metal" if vertebra.metal else number(None))
    if vertebra.trabecular_sd_hu is not None:
        attenuation += f" ± {number(vertebra.trabecular_sd_hu, 0)}"
    return [
        vertebra.level,
        " ".join(remark for remark, applies in remarks.items() if applies),
        number(vertebra.height_loss_percent, 0),
        number(vertebra.anterior_height_mm),
        number(vertebra.middle_height_mm),
        number(vertebra.posterior_height_mm),
        attenuation,
        number(vertebra.volume_ml),
    ]


def _counted_from(measurements: Measurements) -> str:
    return " and ".join(_ANCHORS.get(anchor, anchor) for anchor in measurements.level_anchors)
