"""Score a segmentation against a reference.

Each is a result folder, a Slicer .seg.nrrd or a label map, and they may lie on different grids.
Gives Dice, Jaccard, precision, recall, lesion-wise Dice, HD95, mean surface distance and surface
Dice for each segment, and CCR, accuracy and MIoU for all of them together.

Given two folders of cases, it pairs them by name and gives the cohort's mean, median and confidence
interval. A reference without a result counts as a failure, and the exit status is then 1.

conventions:
  auto       group labels into WT, TC and ET only if RESULT is a glioma's (the default)
  brats      group them, telling the year from the values
  brats2021  1 necrosis, 2 oedema, 4 enhancing (also earlier years)
  brats2023  1 necrosis, 2 oedema, 3 enhancing
  brats2024  as brats2023, with 4 a resection cavity
  decathlon  1 oedema, 2 necrosis, 3 enhancing
  labels     never group them
  binary     merge all labels into one

examples:
  neurospine evaluate result truth.nii.gz --json
  neurospine evaluate results references -o scores
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from neurospine.cli.progress import progress_bar
from neurospine.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT", type=Path, help="the segmentation to score")
    parser.add_argument("reference", metavar="REFERENCE", type=Path, help="the one to take as true")
    parser.add_argument("--json", action="store_true", help="print JSON in place of tables")
    parser.add_argument("--convention", metavar="NAME", default="auto", help="what the label values mean")
    parser.add_argument("--result-convention", metavar="NAME", help="the same, if RESULT's differs")
    parser.add_argument(
        "--tolerance", metavar="MM", type=millimetres, default=1.0, help="of the surface Dice (default: 1)"
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        type=Path,
        help="for two folders: where to write the tables and a page",
    )


def millimetres(text: str) -> float:
    return float(text.lower().removesuffix("mm").replace(",", "."))


def run(arguments: Namespace) -> int:
    from neurospine.evaluation import evaluate
    from neurospine.results.folder import is_folder_of_cases

    options = {
        "convention": arguments.convention,
        "result_convention": arguments.result_convention,
        "tolerance_mm": arguments.tolerance,
    }
    if is_folder_of_cases(arguments.result) and is_folder_of_cases(arguments.reference):
        return _evaluate_folders(arguments, options)
    if arguments.output:
        raise InputError("-o is for two folders of cases. For one result, send --json to a file.")
    evaluation = evaluate(arguments.result, arguments.reference, **options)
    print(json.dumps(evaluation.record(), indent=2) if arguments.json else evaluation)
    return 0


def _evaluate_folders(arguments: Namespace, options: dict[str, Any]) -> int:
    from neurospine import batch

    with progress_bar(time_left=True) as progress:
        cohort = batch.evaluate_folders(
            arguments.result, arguments.reference, arguments.output, progress=progress, **options
        )
    print(json.dumps(cohort.record(), indent=2) if arguments.json else cohort)
    return int(bool(cohort.failed))
