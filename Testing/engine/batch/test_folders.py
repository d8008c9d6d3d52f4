import csv
import json

import pytest
from scipy import stats

from neurospine import batch
from neurospine.batch.case import Case
from neurospine.batch.estimates import estimates
from neurospine.cli import main
from neurospine.evaluation import evaluate
from neurospine.images import Grid, Mask
from Testing.data import write_images
from Testing.shapes import block

GRID = Grid((20, 20, 20))


def cube(shift):
    """Its Dice with `cube(0)` is 1 - shift / 10."""
    return block(GRID, (shift, 0, 0), (10, 10, 10)).image()


@pytest.fixture
def two_folders(tmp_path):
    results = {"=1+1": cube(1), "患者": cube(2), "empty": Mask.empty(GRID).image(), "extra": cube(0)}
    write_images(results, tmp_path / "results")
    write_images(
        {f"{name}_seg": cube(0) for name in ("=1+1", "患者", "EMPTY", "lost")}, tmp_path / "truth", ".nrrd"
    )
    return tmp_path / "results", tmp_path / "truth"


def test_two_folders_give_a_mean_that_counts_empty_results_and_failures(two_folders, capsys):
    assert main(["evaluate", *map(str, two_folders), "--json"]) == 1
    printed = json.loads(capsys.readouterr().out)
    assert {case["case"]: case.get("dice") for case in printed["cases"]} == {
        "=1+1": 0.9,
        "empty": 0,
        "extra": None,
        "lost": None,
        "患者": 0.8,
    }
    dice = printed["statistics"][0]
    assert (dice["metric"], dice["scored"], dice["failed"], dice["median"]) == ("dice", 3, 1, 0.8)
    assert (dice["mean"], dice["mean_with_failures"]) == pytest.approx((1.7 / 3, 1.7 / 4))


def test_names_survive_as_text_and_the_page_puts_the_doubtful_first(two_folders, tmp_path):
    batch.evaluate_folders(*two_folders, tmp_path / "out")
    with (tmp_path / "out/summary.csv").open(encoding="utf-8-sig") as file:
        assert [row["case"] for row in csv.DictReader(file)] == ["'=1+1", "empty", "extra", "lost", "患者"]
    page = (tmp_path / "out/index.html").read_text("utf-8")
    places = [page.index(f"<strong>{name}<") for name in ("lost", "empty", "患者", "=1+1", "extra")]
    assert places == sorted(places)
    assert page.count("<circle") == 2 * 3


def test_a_summary_that_the_user_has_edited_is_kept_beside_the_new_one(two_folders, tmp_path):
    for _ in range(2):
        batch.evaluate_folders(*two_folders, tmp_path / "out")
    (tmp_path / "out/summary.csv").write_text("my column")
    batch.evaluate_folders(*two_folders, tmp_path / "out")
    assert [path.read_text() for path in (tmp_path / "out").glob("*edited*")] == ["my column"]


def test_each_group_gets_students_interval(tmp_path):
    outcomes = []
    for group, shift in zip("AaAAB", (1, 2, 3, 2, 5), strict=True):
        scores = evaluate(cube(shift), cube(0))
        overall = {"ccr": scores.ccr, "accuracy": scores.accuracy, "miou": scores.miou}
        case = Case("", reference=tmp_path, group=group)
        outcomes.append(
            batch.Outcome(case=case, status="done", segment_scores=scores.segments, case_scores=overall)
        )
    everyone, a, b = (each for each in estimates(outcomes) if (each.segment, each.metric) == ("1", "dice"))
    assert (a.ci95_low, a.ci95_high) == pytest.approx(
        stats.ttest_1samp([0.9, 0.8, 0.7, 0.8], 0).confidence_interval()
    )
    assert (everyone.scored, b.mean, b.ci95_low) == (5, 0.5, None)


def test_a_cohort_flags_empty_masks_and_says_how_labels_were_read(two_folders):
    notes = {
        outcome.case.name: outcome.row()["notes"]
        for outcome in batch.evaluate_folders(*two_folders, convention="brats").outcomes
    }
    assert "Empty in the result: WT, TC." in notes["empty"]
    assert "Empty in both: ET." in notes["患者"]
    assert "read as brats2023" in notes["患者"]


def test_predictions_pair_with_masks_and_earlier_scores_are_no_case(tmp_path):
    write_images({"P1_pred": cube(1)}, tmp_path / "results")
    write_images({"P1_mask": cube(0)}, tmp_path / "truth")
    for _ in range(2):
        cohort = batch.evaluate_folders(tmp_path / "results", tmp_path / "truth", tmp_path / "results/scores")
    assert [(each.case.name, each.scores["dice"]) for each in cohort.outcomes] == [("P1", 0.9)]


@pytest.mark.parametrize("option", ["--convention=brat", "--result-convention=x", "--tolerance=-1"])
def test_a_bad_option_is_refused_once_and_not_counted_against_every_case(two_folders, capsys, option):
    assert main(["evaluate", *map(str, two_folders), option]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_a_case_with_only_scans_has_no_reference_and_is_no_failure(tmp_path):
    write_images(dict.fromkeys("ABCD", cube(1)), tmp_path / "results")
    (tmp_path / "results/A (unfinished 1)").mkdir()
    for case, names in {"A": ["ct", "labels"], "B": ["ct"], "C": ["t1", "brain"], "D": ["rater"]}.items():
        write_images(dict.fromkeys(names, cube(0)), tmp_path / "cases" / case)
    cohort = batch.evaluate_folders(tmp_path / "results", tmp_path / "cases")
    assert not cohort.failed
    assert [each.scores.get("dice") for each in cohort.outcomes] == [0.9, None, None, 0.9]
