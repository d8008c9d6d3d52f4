"""How a glioma's measurements read: the headline, the notes, the tables and the method."""

from collections.abc import Mapping

from neurospine.brain.measurements import Measurements, Region
from neurospine.brain.regions import NEEDED_SEQUENCES, REGIONS
from neurospine.brain.sequences import SEQUENCES
from neurospine.images import format_point
from neurospine.reports import Table, number

OUTLINING = (
    "One network finds the brain and each suspect focus at 2 mm; a second outlines each focus at 1 mm. They "
    "were trained mostly on adult gliomas before surgery, and do not tell a glioma from other lesions."
)
VOLUMES = (
    "The whole tumour (WT) includes oedema and holds the core (TC), which includes necrosis and holds the "
    "enhancing tumour (ET). Volumes count voxels. A lesion is a connected piece of tumour."
)
DIAMETERS = (
    "Diameters follow RANO: the longest line on any axial slice, then the longest that crosses it at a "
    "right angle. Both stay inside enhancing tissue, so necrosis and cysts are left out. A lesion with no "
    "measurable enhancement is also measured on its T2/FLAIR extent (WT). Measurable means that both "
    "diameters reach 10 mm, or twice the thickness of slices over 5 mm, and that it is seen on two slices."
)


def headline(measurements: Measurements) -> str:
    regions, count = measurements.regions, len(measurements.lesions)
    if not count:
        return "No tumour core was found." if regions["WT"].volume_ml is None else "No tumour was found."
    volumes = [
        f"{REGIONS[name].title.lower()} {_volume(region.volume_ml)} mL"
        for name, region in regions.items()
        if region.volume_ml is not None
    ]
    return f"{count} lesion{'s' * (count > 1)}: {', '.join(volumes)}."


def notes(measurements: Measurements) -> list[str]:
    found = [
        f"{kind.title} ({name}) is not assessable without "
        f"{' or '.join(SEQUENCES[sequence] for sequence in NEEDED_SEQUENCES[name])}."
        for name, kind in REGIONS.items()
        if measurements.regions[name].volume_ml is None
    ]
    if not measurements.lesions:
        found.insert(
            0, f"{headline(measurements)} A small, faint or unusual lesion can be missed: read the images."
        )
    if moved := [pair.name for pair in measurements.diameters if pair.manual]:
        found.append(f"The diameters of {', '.join(moved)} were placed by hand.")
    return found


def tables(measurements: Measurements) -> list[Table]:
    return [_volume_table(measurements), *([_diameter_table(measurements)] if measurements.diameters else [])]


def _volume_table(measurements: Measurements) -> Table:
    def cells(regions: Mapping[str, Region]) -> list[str]:
        return [_volume(region.volume_ml) for region in regions.values()]

    lesions = measurements.lesions
    rows = [[str(each.number), format_point(each.centre_ras), *cells(each.regions)] for each in lesions]
    if len(lesions) != 1:
        rows.append(["All", "", *cells(measurements.regions)])
    return Table(
        "Volumes", ["Lesion", "Centre", *(f"{kind.title} (mL)" for kind in REGIONS.values())], rows, 2
    )


def _diameter_table(measurements: Measurements) -> Table:
    rows = [
        [
            pair.name,
            "yes" if pair.measurable else "no",
            number(pair.longest_mm),
            number(pair.perpendicular_mm),
            number(pair.product_mm2, 0),
        ]
        for pair in measurements.diameters
    ]
    for region, total in (
        ("ET", measurements.enhancing_product_sum_mm2),
        ("WT", measurements.t2_flair_product_sum_mm2),
    ):
        if sum(pair.region == region for pair in measurements.diameters) > 1:
            rows.append([f"Sum of measurable {region}", "", "", "", number(total, 0)])
    columns = "Lesion", "Measurable", "Longest (mm)", "Perpendicular (mm)", "Product (mm²)"
    return Table("RANO diameters", columns, rows, 2)


def _volume(volume_ml: float | None) -> str:
    return number(volume_ml, 2 if volume_ml and volume_ml < 1 else 1, "not assessable")
