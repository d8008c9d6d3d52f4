"""A comparison's figures as rows of text."""

from collections.abc import Sequence

from neurospine.brain.followup.changes import Change, Changes, LesionChange
from neurospine.brain.geometry.rano import Diameters
from neurospine.brain.regions import REGIONS
from neurospine.images import format_point
from neurospine.reports import Table, number


def change_tables(changes: Changes) -> list[Table]:
    """The totals, then the lesions and their diameters where there are any."""
    return [table for table in (_totals(changes), _lesions(changes), _diameters(changes)) if table.rows]


def volume_decimals(change: Change) -> int:
    return 2 if 0 < max(change.baseline, change.followup) < 10 else 1


def percent(change: Change) -> str:
    if change.percent is None:
        return "from none" if change.followup else "–"
    return f"{change.percent:+z.1f}%"


def lesion_name(lesion: LesionChange) -> str:
    """Its numbers in the two dates' own reports, such as "1, 2 → 1"."""
    sides = filter(None, (lesion.baseline_lesions, lesion.followup_lesions))
    return " → ".join(", ".join(map(str, numbers)) for numbers in sides)


def _totals(changes: Changes) -> Table:
    def row(title: str, change: Change, decimals: int) -> list[str]:
        both = number(change.baseline, decimals), number(change.followup, decimals)
        return [title, *both, percent(change), f"{change.difference:+z.{decimals}f}"]

    regions = changes.regions.items()
    rows = [
        row(f"{REGIONS[name].title} (mL)", change, volume_decimals(change))
        for name, region in regions
        if (change := region.volume_ml)
    ]
    rows += [row(f"{name} products (mm²)", r.product_sum_mm2, 0) for name, r in regions if r.product_sum_mm2]
    return Table("Change", ["Measure", "Baseline", "Follow-up", "Change", "Difference"], rows)


def _lesions(changes: Changes) -> Table:
    def cell(change: Change) -> str:
        decimals = volume_decimals(change)
        return f"{number(change.baseline, decimals)} → {number(change.followup, decimals)}"

    rows = [
        [lesion_name(each), each.status, format_point(each.centre_ras), *map(cell, each.volumes_ml.values())]
        for each in changes.lesions
    ]
    volumes = [f"{name} (mL)" for name, region in changes.regions.items() if region.volume_ml]
    return Table("Lesions", ["Lesion", "Status", "Centre", *volumes], rows, 3)


def _diameters(changes: Changes) -> Table:
    def cell(pairs: Sequence[Diameters]) -> str:
        return "; ".join(f"{p.name}: {p.longest_mm:.1f} × {p.perpendicular_mm:.1f}" for p in pairs) or "–"

    rows = [
        [
            cell(each.baseline),
            cell(each.followup),
            each.status if changes.baseline_to_followup_ras else "not aligned",
            "yes" if each.target else "no",
            percent(each.product_mm2),
        ]
        for each in changes.diameters
    ]
    columns = "Baseline (mm)", "Follow-up (mm)", "Status", "In the sum", "Change in product"
    return Table("RANO diameters", columns, rows, 4)
