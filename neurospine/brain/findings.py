"""A glioma's measurements, coded for the DICOM structured report."""

from neurospine.brain.geometry.rano import Diameters
from neurospine.brain.measurements import Lesion, Measurements
from neurospine.brain.regions import REGIONS
from neurospine.results import findings as coded
from neurospine.results.findings import Finding, Quantity, own_code

_PRODUCT = own_code("PRODUCT", "Product of perpendicular diameters")
_PRODUCT_SUM = own_code("PRODUCT-SUM", "Sum of products of measurable lesions")
_MEASURABLE = own_code("MEASURABLE", "Measurable by RANO")


def glioma_findings(measurements: Measurements) -> list[Finding]:
    """The sums of products, each lesion's volumes if there are several, and each pair of diameters."""
    sums = {"ET": measurements.enhancing_product_sum_mm2, "WT": measurements.t2_flair_product_sum_mm2}
    measured = {pair.region for pair in measurements.diameters}
    lesions = measurements.lesions if len(measurements.lesions) > 1 else ()
    return [
        *(
            Finding(region, [Quantity(_PRODUCT_SUM, total, coded.MM2, method=coded.RANO)])
            for region, total in sums.items()
            if region in measured
        ),
        *(finding for lesion in lesions for finding in _volumes(lesion)),
        *map(_diameters, measurements.diameters),
    ]


def _volumes(lesion: Lesion) -> list[Finding]:
    return [
        Finding(
            f"Lesion {lesion.number} {name}",
            [Quantity(coded.VOLUME, region.volume_ml, coded.CM3, method=coded.VOXEL_SUM)],
            REGIONS[name].terminology.type,
        )
        for name, region in lesion.regions.items()
        if region.volume_ml
    ]


def _diameters(pair: Diameters) -> Finding:
    lines = (
        (coded.LONG_AXIS, pair.longest_mm, pair.longest_ends_ras),
        (coded.PERPENDICULAR_AXIS, pair.perpendicular_mm, pair.perpendicular_ends_ras),
    )
    lengths = [Quantity(name, mm, coded.MM, method=coded.RANO, ends_ras=ends) for name, mm, ends in lines]
    return Finding(
        f"Lesion {pair.name} diameters",
        [*lengths, Quantity(_PRODUCT, pair.product_mm2, coded.MM2, method=coded.RANO)],
        REGIONS[pair.region].terminology.type,
        {_MEASURABLE: coded.ANSWERS[pair.measurable]},
    )
