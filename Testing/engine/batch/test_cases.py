import csv
import json
from pathlib import Path

import pytest
import SimpleITK as sitk
from hypothesis import given, strategies

from neurospine import InputError
from neurospine.batch import TASKS
from neurospine.batch.case import Case
from neurospine.batch.schedule import read_cases
from Testing.dicom import write_series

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
        ("PK\x03\x04\x14\x00", "cp1252", "CSV UTF-8"),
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


@pytest.mark.parametrize("person", ["Name", "Patient", "Case name"])
@pytest.mark.parametrize("code", ["ID", "Patient ID", "SubjectID", "Study no.", "Case number", "case_id"])
def test_an_id_wins_over_a_name_in_either_order_even_where_it_is_blank(tmp_path, person, code):
    for text in (
        f"{person},{code},image\nJane Doe,007,a.nii\nJohn Doe,,b.nii\n",
        f"{code},{person},image\n007,Jane Doe,a.nii\n,John Doe,b.nii\n",
    ):
        assert [case.name for case in cases_of(tmp_path, text)] == ["007", "b"]


@pytest.mark.parametrize("heading", ["Name", "Patient", "Patient name", "Subject", "Case name"])
@pytest.mark.parametrize("person", ["Jane Doe", "Doe", "DOE^JANE 1961", "Doe_J_2", "山田"])
def test_a_persons_name_never_names_a_case(tmp_path, heading, person):
    cases = cases_of(tmp_path, f"{heading},image\n{person},a.nii\nP2,b/ct.nii\n")
    assert [case.name for case in cases] == ["a", "b"]
    with pytest.raises(InputError, match='Add a column headed "case"'):
        cases_of(tmp_path, f"{heading},image\n{person},{person.lower()}/ct.nii\n")


def test_a_column_of_names_that_holds_only_codes_names_the_cases(tmp_path):
    codes = ["P1", "007", "sub-03", "Patient 4", "TCGA-02-0037"]
    cases = cases_of(tmp_path, "Patient,image\n" + "".join(f"{code},{code}/ct.nii\n" for code in codes))
    assert [case.name for case in cases] == codes


def test_an_encoding_is_read_wherever_it_leaves_no_doubt(tmp_path):
    assert cases_of(tmp_path, CLEAN, encoding="utf-16") == cases_of(tmp_path, CLEAN)
    (case,) = cases_of(tmp_path, "ID;Name;Größe;image\r007;Müller;1,8;a.nii\r", encoding="cp1252")
    assert case == Case("007", {"image": tmp_path / "a.nii"})


def save_click(path, r):
    path.write_text(json.dumps({"seed_ras": [r, 0, 0]}))


def test_files_beside_a_case_go_to_that_case_and_no_other(tmp_path):
    touch(tmp_path, "P1.nii", "P1.2.nii", "p1.2 seg.nii", "P1_mask.nii", "P3_ct.nii.gz", "P3_seg.nii.gz")
    touch(tmp_path, "P4/IM1.dcm", "P4.seg.nrrd", "earlier/.neurospine-batch/lock")
    for r, name in enumerate(["P1.mrk.json", "P1.2.mrk.json", "P3_points.mrk.json", "P4.json"]):
        save_click(tmp_path / name, r)
    cases = read_cases(tmp_path, TASKS["aneurysm"], tmp_path / "out")
    assert {case.name: (case.seeds_ras, case.reference) for case in cases} == {
        "P1": (((0, 0, 0),), None),
        "P1.2": (((1, 0, 0),), tmp_path / "p1.2 seg.nii"),
        "P3_ct": (((2, 0, 0),), tmp_path / "P3_seg.nii.gz"),
        "P4": (((3, 0, 0),), tmp_path / "P4.seg.nrrd"),
    }


def test_an_older_point_list_beside_a_scan_gives_its_clicks(tmp_path):
    touch(tmp_path, "P1.nii")
    (tmp_path / "P1_seed.fcsv").write_text("# CoordinateSystem = LPS\n1,4,5,6,0,0,0,1,1,1,0,F-1,,\n")
    (case,) = read_cases(tmp_path, TASKS["aneurysm"], tmp_path / "out")
    assert case.seeds_ras == ((-4, -5, 6),)


def test_a_case_that_cannot_run_keeps_its_reference_so_that_its_failure_counts(tmp_path):
    touch(tmp_path, "P1/a.nii", "P1/b.nii", "P1/labels.nii", "P2/a.nii", "P2/seg.nii", "P2/truth.nii")
    cases = read_cases(tmp_path, TASKS["spine"], tmp_path / "out")
    assert [bool(case.fault and case.reference) for case in cases] == [True, True]


def test_one_study_given_as_a_cohort_is_told_what_a_cohort_is(tmp_path):
    touch(tmp_path, "t1c.nii", "flair.nii")
    with pytest.raises(InputError, match="a subfolder for each study"):
        read_cases(tmp_path, TASKS["brain"], tmp_path / "out")


def test_a_sequence_column_picks_a_series_or_leaves_it_out_as_the_option_does(tmp_path):
    for number, name in enumerate(["T1 post", "T1 post", "T2", "FLAIR"], 1):
        image = sitk.Image(8, 8, 8, sitk.sitkInt16)
        write_series(
            image,
            tmp_path / f"P/{number}",
            SeriesNumber=number,
            SeriesDescription=name,
            StudyInstanceUID="1.2",
        )
    chosen, open_ = cases_of(tmp_path, "case,study,t1c,t2\nA,P,2,None\nB,P,,\n", "brain")
    assert {name: each.key for name, each in TASKS["brain"].sources(chosen).items()} == {
        "t1c": "2",
        "flair": "4",
    }
    with pytest.raises(InputError, match="columns of a CSV"):
        TASKS["brain"].sources(open_)
