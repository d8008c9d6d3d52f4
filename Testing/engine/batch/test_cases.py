import csv
import json
from pathlib import Path

import pytest
from hypothesis import given, strategies

from neurospine import InputError
from neurospine.batch import TASKS
from neurospine.batch.case import Case
from neurospine.batch.schedule import read_cases

CLEAN = (
    'case,image,seed,reference,group\nGröße 1,a/scan.nii,"1.5,-2,30",a/truth.nii,A\n007,b.nii,"4,5,6",,B\n'
)


def cases_of(folder, text, task="aneurysm", encoding="utf-8"):
    (folder / "cases.csv").write_bytes(text.encode(encoding))
    return read_cases(folder / "cases.csv", TASKS[task], folder / "out")


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_a_clean_sheet_gives_paths_beside_it_clicks_references_and_groups(tmp_path):
    assert cases_of(tmp_path, CLEAN) == [
        Case("Größe 1", {"image": tmp_path / "a/scan.nii"}, ((1.5, -2, 30),), tmp_path / "a/truth.nii", "A"),
        Case("007", {"image": tmp_path / "b.nii"}, ((4, 5, 6),), None, "B"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Aneurysm cohort, 2026\n,,,,\n" + CLEAN.replace("A\n", "A\n,,,,\n\n# checked\n") + ",,,,\n",
        "sep=;\nCase ID;Image path;Click (RAS);Ground truth;Subgroup\n"
        "Größe 1;a\\scan.nii;1,5 -2 30;a\\truth.nii;A\n"
        "007;b.nii;(4, 5, 6);N/A;B\n",
        "GROUP\tREFERENCE\tR\tA\tS\tAge\tIMAGE\tCASE\n"
        "A\ta/truth.nii\t1,5\t−2\t30\t61\t a/scan.nii \tGröße 1\n"
        "B\t\t4\t5\t6\t\tb.nii\t007\n",
        "Name, Case, Image, Seed, Reference, Group\n"
        'Jane Doe, Größe 1, """a/scan.nii""", 1.5 -2 30, a/truth.nii, A\n'
        "John Doe, 007, b.nii, 4 5 6, , B\n",
    ],
    ids=["Windows", "title and empty rows", "semicolons", "tabs and three columns", "spaces and names"],
)
def test_a_sheet_as_people_save_it_gives_the_clean_ones_cases(tmp_path, text):
    assert cases_of(tmp_path, text) == cases_of(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        (CLEAN, "cp1252", "CSV UTF-8"),
        (CLEAN, "utf-16", "CSV UTF-8"),
        ("a,b\n1,2\n", "utf-8", "no column of scans"),
        ("case,image\n", "utf-8", "0 cases"),
        ("case,image,scan\na,b,c\n", "utf-8", "'image' and 'scan'"),
        ("case,image,seed\na,a.nii,1,2,3\n", "utf-8", "Row 2 .* quotes"),
        ("case,image\na,a.nii\nA,b.nii\n", "utf-8", "several cases named a"),
    ],
)
def test_an_ambiguous_sheet_is_refused_with_the_cause(tmp_path, text, encoding, cause):
    with pytest.raises(InputError, match=cause):
        cases_of(tmp_path, text, encoding=encoding)


@pytest.mark.parametrize("written", ["-1009.5", "(1,009.5)", "-1.009,5", "1 009,5-", "\uff0d\uff11009.5"])
def test_a_coordinate_keeps_its_value_in_any_number_format(tmp_path, written):
    (case,) = cases_of(tmp_path, f"case;image;r;a;s\na;a.nii;1;2;{written}\nTotal;;1;2;3\n")
    assert case.seeds_ras == ((1, 2, -1009.5),)


def test_a_bad_row_spoils_only_its_own_case(tmp_path):
    cases = cases_of(tmp_path, "case,image,seed\na,a.nii,1 2\nb,,1 2 3\nc,c.nii,1 2 3\n")
    assert [case.fault[:5] for case in cases] == ["Row 2", "Row 3", ""]


def test_rows_that_differ_only_in_their_click_are_one_case(tmp_path):
    (case,) = cases_of(tmp_path, "image,seed\nP1/image.nii,1 2 3\nP1/image.nii,4 5 6\n")
    assert (case.name, case.seeds_ras) == ("P1", ((1, 2, 3), (4, 5, 6)))


def test_sequence_columns_are_recognised_by_name(tmp_path):
    (case,) = cases_of(tmp_path, "Subject,T1 post,FLAIR,T2 date\nP1,a.nii,b.nii,2026-01-01\n", "brain")
    assert case.inputs == {"t1c": tmp_path / "a.nii", "flair": tmp_path / "b.nii"}


@given(
    strategies.text(min_size=1, max_size=12) | strategies.sampled_from(["..", "../x", "NUL", "summary.csv"])
)
def test_any_name_stays_one_visible_folder_inside_the_output(name):
    folder = Case(name).folder_name
    assert Path("out", folder).parts == ("out", folder)
    assert not folder.startswith(".")
    assert folder.lower() not in ("nul", "summary.csv")


def test_a_folder_gives_subfolders_and_files_with_their_references_and_clicks(tmp_path):
    touch(tmp_path, "P10/ct.nii.gz", "P10/labels.nii.gz", "P2.nrrd", "P2_seg.nii", "P3/a.nii", "P3/b.nii")
    touch(tmp_path, "P4/IM1.dcm", ".hidden/ct.nii", "README.txt", "out/summary.csv")
    (tmp_path / "P10/case.json").write_text(json.dumps({"seed_ras": [1, 2, 3]}))
    markups = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": [{"position": [4, 5, 6]}]}
    (tmp_path / "P2.mrk.json").write_text(json.dumps({"markups": [markups]}))
    p2, p3, p4, p10 = read_cases(tmp_path, TASKS["aneurysm"], tmp_path / "out")
    assert p2 == Case("P2", {"image": tmp_path / "P2.nrrd"}, ((-4, -5, 6),), tmp_path / "P2_seg.nii")
    assert "several scans: a.nii, b.nii" in p3.fault
    assert p4.inputs == {"image": tmp_path / "P4"}
    assert p10 == Case(
        "P10", {"image": tmp_path / "P10/ct.nii.gz"}, ((1, 2, 3),), tmp_path / "P10/labels.nii.gz"
    )


def test_a_cell_beyond_the_csv_limit_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a CSV"):
        cases_of(tmp_path, "image\n" + "x" * (csv.field_size_limit() + 1))
