"""Show how a glioma has changed between two dates.

Aligns the dates, matches their lesions, and gives the change in volumes and RANO products, new lesions,
maps of growth and shrinkage, and the published size thresholds that are crossed. It gives no verdict.

Each date is a result folder of `neurospine brain`, corrections included, or a study's folder to segment.

examples:
  neurospine compare march-result june-result -o change
  neurospine compare march-result june-dicom -o change --label "Case 12"
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from neurospine.cli.task import add_network_options, add_result_options, run_task


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("baseline", metavar="BASELINE", type=Path, help="the earlier result or study")
    parser.add_argument("followup", metavar="FOLLOWUP", type=Path, help="the later result or study")
    add_result_options(parser, dicom=False)
    for date in "baseline", "followup":
        parser.add_argument(
            f"--{date}-scans",
            metavar="STUDY",
            type=Path,
            help=f"where the scans of the {date.upper()} result are, if it does not know or they have moved",
        )
    parser.add_argument(
        "--same-patient", action="store_true", help="compare although the DICOM names and IDs both differ"
    )
    add_network_options(parser)


def run(arguments: Namespace) -> int:
    from neurospine.brain import followup
    from neurospine.brain.followup.result import check_output

    dates = [arguments.baseline, arguments.followup]
    check_output(arguments.output, dates, overwrite=arguments.overwrite)
    names = "baseline_scans", "followup_scans", "same_patient", "device", "models"
    options = {name: getattr(arguments, name) for name in names}
    return run_task(arguments, lambda progress: followup.compare(*dates, **options, progress=progress))
