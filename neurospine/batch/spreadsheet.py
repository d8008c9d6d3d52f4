"""CSV as spreadsheets save it, and as they open it."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from neurospine.batch.outcome import Cell
from neurospine.errors import InputError

MAX_SHEET_MB = 100
NOT_CSV = "is not a CSV in UTF-8. Save it from the spreadsheet as CSV UTF-8."


def read_tables(path: Path) -> list[list[list[str]]]:
    """The file's cells, by each delimiter that it may have."""
    if path.stat().st_size > MAX_SHEET_MB * 1e6:
        raise InputError(
            f"{path} is larger than {MAX_SHEET_MB} MB. Give a folder of cases, or a CSV that lists them."
        )
    content = path.read_bytes()
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # Bytes of an unknown code page are only marked: they do no harm in a column that is ignored.
    text = re.sub(r"\r\n?", "\n", content.decode("utf-16" if is_utf16 else "utf-8-sig", "replace"))
    if "\0" in text:  # A workbook, or an image.
        raise InputError(f"{path} {NOT_CSV}")
    try:
        return [
            list(csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True)) for mark in ",;\t|"
        ]
    except csv.Error as error:
        raise InputError(f"{path} {NOT_CSV}") from error


def plain_number(cell: str) -> str:
    """Without a spreadsheet's number format: thousands marks, a decimal comma, or brackets for a minus."""
    digits = re.sub(r"[\s']|[.,](?=\d{3}[.,])", "", unicodedata.normalize("NFKC", cell)).replace(",", ".")
    return re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", digits)


def csv_text(rows: Sequence[Mapping[str, Cell]]) -> str:
    """CSV that a spreadsheet opens as UTF-8, or nothing for no rows. Notes come last."""
    columns = sorted(dict.fromkeys(key for row in rows for key in row), key=lambda key: key == "notes")
    text = io.StringIO()
    table: list[Sequence[Cell]] = [columns, *([row.get(column) for column in columns] for row in rows)]
    csv.writer(text).writerows([map(_cell, cells) for cells in table])
    return "\ufeff" + text.getvalue() if rows else ""


def _cell(value: Cell) -> Cell:
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # Otherwise a spreadsheet would run it as a formula.
    return round(value, 4) if isinstance(value, float) else value
