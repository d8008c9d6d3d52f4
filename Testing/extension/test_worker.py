import operator
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neurospine.errors import Cancelled, InputError
from NeuroSpineLib.worker import JobError
from NeuroSpineLib.worker.client import Worker
from Testing.extension import jobs
from Testing.standin.launcher import write_launcher


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("Größe 患者 1")


@pytest.fixture(scope="module")
def worker(scratch, tmp_path_factory):
    worker = Worker(str(write_launcher(tmp_path_factory.mktemp("bin"))), scratch)
    yield worker
    worker.stop()


def until(condition, worker=None):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
        if worker:
            worker.poll()


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def files_in(folder):
    return [path.name for path in folder.rglob("*") if path.is_file()]


def test_every_job_runs_in_the_same_other_process(worker):
    assert worker.submit(os.getpid).wait() == worker.submit(os.getpid).wait() != os.getpid()


@pytest.mark.parametrize("size", [5, 500_000])
def test_arguments_are_copied_when_the_job_is_submitted(worker, size):
    array = np.ones(size)
    worker.submit(partial(jobs.count, 2))
    job = worker.submit(partial(np.dot, array, 2 * array))
    array[:] = 0
    assert job.wait() == 2 * size


def test_progress_reaches_the_listeners_in_order(worker):
    job = worker.submit(partial(jobs.count, 10), then=str)
    heard = []
    job.listeners.append(lambda job: heard.append((job.fraction, job.text)))
    assert job.wait() == "10"
    assert heard == sorted(heard)
    assert heard[-1][0] > 0
    assert heard[-1][1].endswith("患者")


def test_bad_input_keeps_its_type_and_message(worker):
    with pytest.raises(InputError, match="The scan is flat"):
        worker.submit(jobs.refuse).wait()


def test_another_error_is_named_with_its_traceback(worker):
    with pytest.raises(JobError, match="ZeroDivisionError") as caught:
        worker.submit(partial(operator.truediv, 1, 0)).wait()
    assert "Traceback" in caught.value.details


def test_an_error_in_the_application_ends_the_job_too(worker):
    with pytest.raises(JobError, match="TypeError"):
        worker.submit(os.getpid, then=len).wait()


def test_a_reply_that_cannot_be_read_ends_its_job_and_the_next_one_runs(worker):
    with pytest.raises(JobError, match="not a number"):
        worker.submit(jobs.Unreadable).wait()
    assert worker.submit(partial(jobs.count, 1)).wait() == 1


def test_a_worker_that_cannot_start_says_so_and_leaves_no_job_or_file(tmp_path):
    worker = Worker(str(tmp_path / "PythonSlicer"), tmp_path)
    with pytest.raises(JobError, match="could not start"):
        worker.submit(partial(np.sum, np.ones(500_000))).wait()
    assert not worker.jobs
    assert files_in(tmp_path) == ["log"]


def test_a_flood_of_bytes_that_are_not_text_does_not_block_the_worker(worker):
    assert worker.submit(jobs.chatter).wait() == "heard"


@pytest.mark.parametrize(
    ("crash", "cause"),
    [
        (partial(jobs.die, b"libgomp: out of threads"), "libgomp: out of threads"),
        (jobs.segfault, "Segmentation"),
        (partial(signal.raise_signal, signal.SIGKILL), "out of memory"),
    ],
)
def test_a_crash_shows_its_cause_and_the_next_job_runs(worker, crash, cause):
    doomed, following = worker.submit(crash), worker.submit(partial(jobs.count, 1))
    with pytest.raises(JobError, match=cause):
        doomed.wait()
    assert following.wait() == 1


def test_a_worker_that_died_while_idle_is_replaced(worker):
    launcher = worker.submit(os.getppid).wait()
    os.killpg(launcher, signal.SIGKILL)
    until(lambda: not is_running(launcher))
    assert worker.submit(partial(jobs.count, 1)).wait() == 1


def test_cancelling_work_that_reports_progress_keeps_the_worker_warm(worker, scratch):
    pid = worker.submit(os.getpid).wait()
    job = worker.submit(partial(jobs.count, 3000), then=pytest.fail, grace_s=30)
    until(lambda: job.fraction > 0, worker)
    job.cancel()
    assert not job.running
    assert isinstance(job.error, Cancelled)
    assert worker.submit(os.getpid).wait() == pid
    assert files_in(scratch) == ["log"]


def test_cancelling_stuck_work_ends_the_whole_process_tree_and_its_files(worker, scratch):
    job = worker.submit(jobs.hang_with_a_child, grace_s=0.05)
    until(lambda: job.fraction > 0, worker)
    pids = job.text.split()
    job.cancel()
    until(lambda: not worker.jobs and not any(map(is_running, pids)), worker)
    assert list(scratch.iterdir()) == []


@settings(max_examples=15)
@given(cancelled=st.lists(st.booleans(), min_size=1, max_size=5))
def test_cancelling_some_jobs_leaves_the_others_their_own_values(worker, scratch, cancelled):
    queue = [worker.submit(partial(abs, -number), grace_s=30) for number in range(len(cancelled))]
    for job, cancel in zip(queue, cancelled, strict=True):
        if cancel:
            job.cancel()
    until(lambda: not worker.jobs, worker)
    assert [job.value for job in queue] == [None if cancel else n for n, cancel in enumerate(cancelled)]
    assert files_in(scratch) == ["log"]


@pytest.mark.parametrize("busy", [False, True])
def test_the_worker_and_its_files_go_when_the_application_crashes(tmp_path, busy):
    application = f"""
import functools, os, pathlib, sys
from NeuroSpineLib.worker.client import Worker
from Testing.extension import jobs
worker = Worker(sys.executable, pathlib.Path(sys.argv[1]))
print(worker.submit(os.getpid).wait(), flush=True)
if {busy}:
    worker.submit(functools.partial(jobs.count, 5))
    worker.submit(os.getpid)
os._exit(1)
"""
    checkout = Path(__file__).parents[2]
    pid = subprocess.run(
        [sys.executable, "-c", application, tmp_path], cwd=checkout, capture_output=True
    ).stdout
    until(lambda: not is_running(int(pid)))
    assert list(tmp_path.iterdir()) == []
