import multiprocessing
import os
import signal
import time

import pytest

from neurospine import Cancelled
from neurospine.batch import Outcome
from neurospine.batch.case import Case
from neurospine.batch.schedule import in_parallel
from neurospine.batch.workers import open_executor
from neurospine.progress import silent


def as_named(case):
    if case.name == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if case.name == "greedy":
        bytearray(2**60)
    if case.name == "slow":
        time.sleep(600)
    return Outcome(case=case, status="done", notes=[str(1 / len(case.name))])


def test_a_case_that_kills_its_process_or_runs_out_of_memory_fails_alone_with_its_cause():
    cases = [Case(name) for name in ("a", "killed", "b", "greedy", "", "c", "d")]
    with open_executor(2, None) as executor:
        causes = {each.case.name: each.cause for each in in_parallel(executor, as_named, cases, "", silent)}
    assert [name for name, cause in sorted(causes.items()) if not cause] == ["a", "b", "c", "d"]
    assert "killed, most likely for lack of memory" in causes["killed"]
    assert "ran out of memory" in causes["greedy"]
    assert causes[""] == "ZeroDivisionError: division by zero"


def test_cancelling_ends_running_cases_and_leaves_no_process():
    def cancel_after_the_first(fraction, step):
        if fraction:
            raise Cancelled

    with pytest.raises(Cancelled), open_executor(2, None) as executor:
        list(
            in_parallel(
                executor, as_named, [Case("slow"), Case("a"), Case("slow")], "", cancel_after_the_first
            )
        )
    assert not multiprocessing.active_children()
