import csv
import functools
import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from html import escape

import numpy as np
import pytest
import SimpleITK as sitk

from neurospine import Cancelled, InputError, aneurysm, batch, brain, spine
from neurospine.batch.output import Output
from neurospine.cli import main
from neurospine.images import write_image
from neurospine.results import read_record, result
from Testing.data import write_images
from Testing.shapes import centred_grid, ellipsoid

GRID = centred_grid(30)


def write_ct(folder, radius_mm):
    """A ball of bone, and its outline as the reference. Without the prior, this takes no torch."""
    bone = ellipsoid(GRID, radius_mm)
    hu = 40 + 600 * bone.within(GRID.box) + np.random.default_rng(0).normal(0, 15, GRID.shape)
    write_images({"ct": GRID.image(hu.astype(np.int16)), "labels": bone.image()}, folder)


def write_cts(folder, count):
    for index in range(count):
        write_ct(folder / f"P{index}", 6 + index % 4)
    return folder


@pytest.fixture
def cases(tmp_path):
    return write_cts(tmp_path / "cases", 3)


@pytest.fixture
def run(cases, tmp_path):
    with ThreadPoolExecutor(1) as executor:
        yield lambda **options: batch.run(
            "spine", cases, tmp_path / "out", **{"prior": False, "classes": 2, "executor": executor} | options
        )


def redone(cohort):
    assert not cohort.failed
    return [outcome.case.name for outcome in cohort.outcomes if not outcome.reused]


def summary(folder):
    with (folder / "summary.csv").open(encoding="utf-8-sig") as file:
        return {row["case"]: row for row in csv.DictReader(file)}


def command(cases, output, *more):
    return ["batch", "spine", str(cases), "-o", str(output), "--no-prior", "--classes=2", *more]


def test_bad_cases_get_their_cause_and_the_rest_equal_single_runs(cases, tmp_path, capsys):
    (cases / "empty").mkdir()
    write_images({"ct": sitk.Image(9, 9, 9, sitk.sitkInt16)}, cases / "blank")
    assert main(command(cases, tmp_path / "out")) == 1
    rows = summary(tmp_path / "out")
    assert [name for name, row in rows.items() if row["status"] == "done"] == ["P0", "P1", "P2"]
    assert "is blank" in rows["blank"]["cause"]
    assert rows["empty"]["cause"] in capsys.readouterr().err
    assert float(rows["P1"]["dice"]) > 0.95
    single = spine.segment(cases / "P1/ct.nii.gz", prior=False, classes=2).labels()
    assert sitk.Hash(sitk.ReadImage(tmp_path / "out/P1/labels.nii.gz")) == sitk.Hash(single)
    page = (tmp_path / "out/index.html").read_text("utf-8")
    assert 'href="P1/report.html"' in page
    assert page.count("data:image/jpeg") == 3
    assert page.count(escape(read_record(tmp_path / "out/P0")["notes"][0], quote=False)) == 1


def test_every_case_is_checked_before_the_first_one_runs(run, cases, tmp_path):
    (cases / "P9").mkdir()
    finished_by_then = []
    run(on_failure=lambda outcome: finished_by_then.append(list(tmp_path.glob("out/P*"))))
    assert finished_by_then == [[]]


def test_only_what_is_unfinished_or_has_changed_is_redone(run, cases, tmp_path):
    assert redone(run()) == ["P0", "P1", "P2"]
    (cases / "P0/ct.nii.gz").touch()
    shutil.copy(cases / "P1/labels.nii.gz", cases / "P0")
    rescored = run()
    assert redone(rescored) == []
    assert rescored.outcomes[0].scores["dice"] < 0.9
    write_ct(cases / "P1", 9)
    (tmp_path / "out/P2/report.html").unlink()
    assert redone(run()) == ["P1", "P2"]
    assert redone(run(method="hmrf-msa-em")) == []
    assert redone(run(method="hmrf-em")) == ["P0", "P1", "P2"]


def test_an_edited_result_is_never_overwritten_and_is_scored_as_it_stands(run, cases, tmp_path):
    run()
    write_image(ellipsoid(GRID, 3).image(), tmp_path / "out/P0/labels.nii.gz")
    record = read_record(tmp_path / "out/P1")
    (tmp_path / "out/P1/measurements.json").write_text(json.dumps(record | {"label": "mine"}))
    before = {path: path.read_bytes() for path in tmp_path.glob("out/P[01]/*")}
    outlines, label, untouched = run(method="hmrf-em").outcomes
    assert {path: path.read_bytes() for path in before} == before
    assert [each.status for each in (outlines, label, untouched)] == ["edited", "edited", "done"]
    assert (outlines.measurements, outlines.scores["dice"] < 0.5) == ({}, True)
    assert "never redone" in label.notes[0]
    assert outlines.segment_scores.keys() == untouched.segment_scores.keys()


@pytest.mark.parametrize("fault", ["header", "voxels"])
def test_the_result_of_a_case_that_turns_bad_is_withdrawn_and_returns_with_its_scan(
    run, cases, tmp_path, fault
):
    run()
    write_image(ellipsoid(GRID, 3).image(), tmp_path / "out/P0/labels.nii.gz")
    results = {path: path.read_bytes() for path in tmp_path.glob("out/P[01]/*")}
    scans = {path: path.read_bytes() for path in cases.glob("P[01]/ct.nii.gz")}
    for path, content in scans.items():
        path.write_bytes(content[: 20 if fault == "header" else -999])
    for _ in range(2):
        edited, plain, _ = run().outcomes
        assert plain.status == "failed"
        assert edited.status == "failed" or "never redone" in edited.notes[0]
        assert (tmp_path / "out/P0").exists() == (edited.status == "edited")
        assert [path.name for path in tmp_path.glob("out/P1*")] == ["P1 (outdated 1)"]
    scored = batch.evaluate_folders(tmp_path / "out", cases).outcomes
    assert [(each.case.name, each.status) for each in scored[1:]] == [("P1", "failed"), ("P2", "done")]
    for path, content in scans.items():
        path.write_bytes(content)
    assert redone(run()) == []
    assert {path: path.read_bytes() for path in tmp_path.glob("out/P[01]*/*")} == results


def test_a_folder_without_its_record_is_set_aside_and_redone(run, tmp_path):
    run()
    (tmp_path / "out/P0/measurements.json").unlink()
    assert redone(run()) == ["P0"]
    assert (tmp_path / "out/P0 (unfinished 1)/labels.nii.gz").exists()


def test_after_a_full_disk_nothing_looks_finished_and_the_next_run_completes(run, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(
            result.Report, "save", lambda report, path: os.write(os.open("/dev/full", os.O_WRONLY), b"x")
        )
        assert ["No space left" in outcome.cause for outcome in run().failed] == [True] * 3
    assert not list(tmp_path.glob("out/P*"))
    assert redone(run()) == ["P0", "P1", "P2"]


def test_cancelling_keeps_finished_cases_and_lists_the_others_as_not_run(run, tmp_path):
    def cancel_after_the_first(fraction, step):
        if step == "Finished 1 of 3 cases":
            raise Cancelled

    with pytest.raises(Cancelled):
        run(progress=cancel_after_the_first, executor=None, workers=1)
    assert [row["status"] for row in summary(tmp_path / "out").values()] == ["done", "not run", "not run"]
    assert not multiprocessing.active_children()
    assert "P0" not in redone(run())


def test_what_would_fail_for_every_case_is_refused_at_once(run, cases, tmp_path):
    for options, cause in ({"priors": True}, "no setting 'priors'"), ({"convention": "x"}, "no convention"):
        with pytest.raises(InputError, match=cause):
            run(**options)
    with pytest.raises(InputError, match="no device"):
        run(device="gpu", executor=None)
    with pytest.raises(InputError, match=r"my-model.model\.json"):
        run(models="my-model")
    with pytest.raises(InputError, match="lies in the output folder"):
        batch.run("spine", cases, tmp_path)
    with pytest.raises(InputError, match="not empty"):
        batch.run("spine", cases, cases / "P0")
    with Output.claimed(tmp_path / "out", "batch spine"), pytest.raises(InputError, match="Another run"):
        run()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_batch_leaves_no_process_and_carries_on(tmp_path, how):
    arguments = command(write_cts(tmp_path / "cases", 40), tmp_path / "out")
    # A shell starts its background jobs, such as a CI run, with Ctrl-C ignored.
    heed_ctrl_c = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        [sys.executable, "-m", "neurospine", *arguments], stderr=subprocess.PIPE, preexec_fn=heed_ctrl_c
    ) as process:
        while not list(tmp_path.glob("out/P*")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(how)
        assert b"Traceback" not in process.stderr.read()  # It ends only when the workers have, too.
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/P*/measurements.json")}
    assert 0 < len(finished) < 40
    assert main(arguments) == 0
    assert {path: path.stat().st_mtime_ns for path in finished} == finished
    assert len(list(tmp_path.glob("out/P*/measurements.json"))) == 40
    assert not list(tmp_path.glob("out/**/*partial*"))


def test_on_dask_the_batch_survives_the_loss_of_one_of_two_workers(tmp_path):
    from distributed import LocalCluster

    cases, killed = write_cts(tmp_path / "cases", 16), []
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:

        def kill_one_midway(fraction, step):
            if fraction > 0.3 and not killed:
                killed.append(cluster.workers[0].pid)
                os.kill(killed[0], signal.SIGKILL)

        options = {"prior": False, "classes": 2, "progress": kill_one_midway}
        cohort = batch.run("spine", cases, tmp_path / "out", scheduler=cluster.scheduler_address, **options)
    assert killed
    assert [outcome.scores["dice"] > 0.95 for outcome in cohort.outcomes] == [True] * 16


def test_gliomas_and_aneurysms_get_their_own_columns(tmp_path):
    head, artery = brain.phantom(), aneurysm.phantom()
    write_images(
        head.images | {"seg": brain.BrainResult.from_masks(head.masks).labels()}, tmp_path / "heads/A"
    )
    write_image(artery.image, tmp_path / "artery.nrrd")
    rows = [f'B,artery.nrrd,"{r},{a},{s}"' for r, a, s in artery.seeds]
    (tmp_path / "arteries.csv").write_text("\n".join(["case,image,seed", *rows, "C,artery.nrrd,900 0 0"]))
    with ThreadPoolExecutor(1) as executor:
        batch.run("brain", tmp_path / "heads", tmp_path / "a", executor=executor)
        batch.run("aneurysm", tmp_path / "arteries.csv", tmp_path / "b", executor=executor)
    glioma, (two_sacs, outside) = summary(tmp_path / "a")["A"], summary(tmp_path / "b").values()
    assert float(glioma["ET_volume_ml"]) == read_record(tmp_path / "a/A")["regions"]["ET"]["volume_ml"]
    assert float(glioma["TC_dice"]) > 0.9
    sacs = read_record(tmp_path / "b/B")["aneurysms"]
    assert [float(two_sacs[f"{prefix}max_diameter_mm"]) for prefix in ("", "aneurysm2_")] == [
        sac["max_diameter_mm"] for sac in sacs
    ]
    assert "outside the scan" in outside["cause"]


def test_a_damaged_record_is_set_aside_and_redone(run, tmp_path):
    run()
    (tmp_path / "out/P0/measurements.json").write_text("")
    assert redone(run()) == ["P0"]
    assert (tmp_path / "out/P0 (unfinished 1)/labels.nii.gz").exists()


def test_a_second_run_that_makes_nothing_before_it_stops_leaves_the_table_alone(run, tmp_path):
    def cancel(fraction, step):
        if step.startswith("Finished 1"):
            raise Cancelled

    run()
    before = summary(tmp_path / "out")
    with pytest.raises(Cancelled):
        run(progress=cancel)
    with pytest.raises(InputError, match="0 workers"):
        run(executor=None, workers=0)
    assert summary(tmp_path / "out") == before


def test_the_page_gives_causes_without_paths_which_may_name_the_patient(tmp_path):
    write_cts(tmp_path / "Jane Doe", 1)
    (tmp_path / "Jane Doe/P0/Doe J.nii").touch()
    rows = ["A,Jane Doe/P0/Doe J.nii,", "B,Jane Doe/P0/ct.nii.gz,Doe.nii", "C,,", "D,Jane Doe,"]
    (tmp_path / "Doe.csv").write_text("\n".join(["case,image,reference", *rows]))
    with ThreadPoolExecutor(1) as executor:
        assert len(batch.run("spine", tmp_path / "Doe.csv", tmp_path / "out", executor=executor).failed) == 4
    page = (tmp_path / "out/index.html").read_text("utf-8")
    assert "Doe" not in page
    assert "… is cut short" in page
    assert "Doe J.nii" in summary(tmp_path / "out")["A"]["cause"]


def test_a_log_gets_the_causes_first_and_then_some_progress(cases, tmp_path, capsys):
    (cases / "empty").mkdir()
    main(command(cases, tmp_path / "out", "--workers=1"))
    lines = capsys.readouterr().err.splitlines()
    assert lines[0].startswith("empty: ")
    assert [line.partition("left  ")[2] for line in lines[1:]] == [f"Finished {n} of 3 cases" for n in (1, 2)]


def test_a_tilde_is_the_home_folder(cases, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(cases)
    with ThreadPoolExecutor(1) as executor:
        batch.run("spine", "~/cases", "~/out", prior=False, classes=2, executor=executor)
    spine.open_result(tmp_path / "out/P0").save("~/copy")
    assert (tmp_path / "copy/report.html").exists()
