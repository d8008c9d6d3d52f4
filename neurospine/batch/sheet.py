"""The cases in a CSV file, as a spreadsheet really saves it."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from neurospine.batch.case import IMAGE, Case
from neurospine.batch.spreadsheet import NOT_CSV, plain_number, read_tables
from neurospine.batch.tasks import Task
from neurospine.brain import SEQUENCES, recognise_sequence
from neurospine.brain.study.choice import LEAVE_OUT
from neurospine.errors import InputError
from neurospine.images.read import stem
from neurospine.points import parse_points

_HEADER_WITHIN_ROWS = 50
_COORDINATES = "r", "a", "s"
_CODE = r"(id|no|nr|number|code)"
_NAMES = {
    "case id": rf"case ?{_CODE}",
    "case": r"case",
    "scan id": rf"(study|scan|exam|image|record) ?{_CODE}|pseudonym",
    "id": rf"id|pid|(anon\w*|subject|participant) ?{_CODE}",
    "patient id": rf"(patient|pat) ?{_CODE}",
    "subject": r"subject|participant",
    "case name": r"case name",
    "name": r"((patient|pat|subject|full|last|family|sur) ?)?name|patient",
}
"""The columns that can name a case. Only the best is read, since a lesser one may name the patient."""
_PERSONAL = "subject", "case name", "name"
"""These name the cases only if they hold nothing but codes."""
_TWO_WORDS = re.compile(r"[^\W\d_]{2}[\s,^_.]+[^\W\d_]")
_COLUMNS = {
    **_NAMES,
    IMAGE: r"(image|scan|study|ct|angiogram|dicom|input)( path| file| folder)?|path|file( ?name)?|folder",
    "seed": r"(seed|click|point)s?( ras)?( ?\d+)?( mm)?",
    **{axis: rf"((seed|click|point) )?{axis}( mm)?" for axis in _COORDINATES},
    "reference": r"(ref|reference|labels?|(ground )?truth|gt|seg|segmentation|mask)( path| file)?",
    "group": r"(sub ?)?group|cohort",
}
_REMARK = re.compile(r"(#|```).*|(grand )?total:?", re.IGNORECASE)
_NOTHING = {"", "-", "na", "n/a", "#n/a", "none", "null", "nan"}

Row = dict[str, str]


def cases_in_sheet(path: Path, task: Task) -> Iterator[Case]:
    """Rows that differ only in their click are one case. Columns with other headings are ignored."""
    cases: list[Case] = []
    by_name: dict[str, int] = {}
    rows = list(_rows(path, task))
    if all(_is_code(row["person"]) for _, row in rows if "person" in row):
        rows = [(line, {"case" if key == "person" else key: row[key] for key in row}) for line, row in rows]
    for line, row in rows:
        case = _case(row, path, line, task)
        earlier = cases[by_name[case.name]] if case.name in by_name else None
        if earlier and case.seeds_ras and replace(case, seeds_ras=earlier.seeds_ras) == earlier:
            cases[by_name[case.name]] = replace(earlier, seeds_ras=earlier.seeds_ras + case.seeds_ras)
        else:
            by_name[case.name] = len(cases)
            cases.append(case)
    yield from cases


def _rows(path: Path, task: Task) -> Iterator[tuple[int, Row]]:
    headers = [
        (keys, table, index)
        for table in read_tables(path)
        for index, cells in enumerate(table[:_HEADER_WITHIN_ROWS])
        if (keys := [_key(cell, task) for cell in cells]) and {IMAGE, *SEQUENCES}.intersection(keys)
    ]
    if not headers:
        wanted = "study, or t1, t1c, t2 and flair" if task.takes_study else "image"
        raise InputError(f"{path} has no column of scans. Add a header row with case and {wanted}.")
    keys, table, index = max(headers, key=lambda header: len(set(header[0]) - {None}))
    naming = next((keys.index(key) for key in _NAMES if key in keys), None)
    named = "person" if naming is not None and keys[naming] in _PERSONAL else "case"
    keys = [named if place == naming else None if key in _NAMES else key for place, key in enumerate(keys)]
    for first, second in itertools.combinations(range(len(keys)), 2):
        if keys[first] == keys[second] not in (None, "seed"):
            headings = f"{table[index][first]!r} and {table[index][second]!r}"
            raise InputError(f"The columns {headings} of {path} mean the same. Rename or remove one.")
    for line, cells in enumerate(table[index + 1 :], index + 2):
        if any(cell.strip() for cell in cells[len(keys) :]):
            raise InputError(
                f"Row {line} of {path} has more cells than its header. Put quotes around a click."
            )
        is_remark = (
            cells and _REMARK.fullmatch(cells[0].strip()) and not re.search(r"[^\W\d]", "".join(cells[1:]))
        )
        if cells != table[index] and not is_remark and (row := _row(keys, cells)):
            if "\ufffd" in "".join(text for key, text in row.items() if key != "person"):
                raise InputError(f"{path} {NOT_CSV}")
            yield line, row


def _key(heading: str, task: Task) -> str | None:
    words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)).strip().lower()
    key = next((key for key, pattern in _COLUMNS.items() if re.fullmatch(pattern, words)), None)
    is_short = re.fullmatch(r"\w+( \w+){0,2}", words) and not re.search(r"[./\\]|date|note", heading.lower())
    return key or (recognise_sequence(heading) if task.takes_study and is_short else None)


def _row(keys: list[str | None], cells: list[str]) -> Row:
    row: Row = {}
    for key, cell in zip(keys, cells, strict=False):
        text = cell.strip().strip('"')  # Windows' "Copy as path" adds quotes.
        is_meant = key in ("case", "group") or (key in SEQUENCES and text.lower() == LEAVE_OUT)
        if key and text and (is_meant or text.lower() not in _NOTHING):
            row[key] = f"{row[key]}; {text}" if key == "seed" and key in row else row.get(key, text)
    return row


def _case(row: Row, sheet: Path, line: int, task: Task) -> Case:
    paths = {
        key: sheet.parent / re.sub(r"^~(?=/)", lambda _: str(Path.home()), row[key].replace("\\", "/"))
        for key in (IMAGE, *SEQUENCES, "reference")
        if key in row
    }
    reference = paths.pop("reference", None)
    for key in SEQUENCES.keys() & paths.keys():
        is_series = IMAGE in paths and re.fullmatch(r"\d+[a-j]*", row[key]) and not paths[key].exists()
        if is_series or row[key].lower() == LEAVE_OUT:
            paths[key] = Path(row[key])  # As on the command line.
    name = row.get("case") or _name_from(paths) or f"row {line}"
    if any(word in name.casefold() for word in re.findall(r"[^\W\d_]{2,}", row.get("person", "").casefold())):
        raise InputError(
            f"Row {line} of {sheet} has only a name to go by, which may be the patient's and would be in "
            'the results. Add a column headed "case", with a code for each.'
        )
    case = Case(name, paths, (), reference, row.get("group", ""))
    if not paths:
        return replace(case, fault=f"Row {line} of {sheet} names no scan. Fill in its path.")
    coordinates = [plain_number(row[axis]) for axis in _COORDINATES if axis in row]
    written = [row.get("seed", ""), "; ".join(coordinates)] if task.takes_clicks else []
    try:
        return replace(
            case, seeds_ras=tuple(point for text in written if text for point in parse_points(text))
        )
    except InputError as error:
        return replace(case, fault=f"Row {line} of {sheet}: {error}")


def _is_code(cell: str) -> bool:
    return bool(re.search(r"\d", cell)) and not _TWO_WORDS.search(cell) and "\ufffd" not in cell


def _name_from(paths: dict[str, Path]) -> str:
    """The scan's name or, if that says only what it is, such as "ct.nii.gz", its folder's."""
    for key, path in paths.items():
        if str(path).lower() == LEAVE_OUT:
            continue
        is_generic = key != IMAGE or re.fullmatch(_COLUMNS[IMAGE], stem(path).lower())
        return path.parent.name if is_generic else stem(path)
    return ""
