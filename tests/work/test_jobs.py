import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from threading import Barrier, get_ident

import numpy as np
import polars as pl
import psutil
import pytest
from studies import KINDS, assert_same, study

from outsample import InputError, Study
from outsample.core.cores import Demand, allowed_threads
from outsample.work import Work, local
from outsample.work.local import _Shift
from outsample.work.parcel import Parcel
from outsample.work.worker import Worker

pytestmark = pytest.mark.work


@pytest.fixture
def only_workers(monkeypatch):
    """The caller's thread waits until others have taken every task. Gives what they answered."""
    answers, ask, finish = [], Worker.ask, _Shift.finish

    def idle(self, bench):
        deadline = time.monotonic() + 60
        while len(self.waiting) > 1 and time.monotonic() < deadline:
            time.sleep(0.005)
        finish(self, bench)

    monkeypatch.setattr(local, "PATIENCE", 0)
    monkeypatch.setattr(_Shift, "finish", idle)
    monkeypatch.setattr(Worker, "ask", lambda *given: answers.append(ask(*given)) or answers[-1])
    return answers


@pytest.mark.parametrize("kind", KINDS)
def test_two_jobs_give_what_one_does(kind, request):
    if kind == "network":
        pytest.importorskip("torch")
    alone = study(kind).run(jobs=1, cache=False)
    answers = request.getfixturevalue("only_workers")
    request.getfixturevalue("monkeypatch").setattr(local, "gettempdir", Path.cwd)
    assert_same(study(kind).run(jobs=2, cache=False), alone)
    assert None not in answers
    assert len(answers) >= 4 or kind == "forest"  # Forests share a process.
    assert not [child for child in psutil.Process().children() if "serve()" in str(child.cmdline())]
    assert not [*Path().glob("*.shared")]


def test_a_small_study_starts_no_process(monkeypatch):
    started = []
    monkeypatch.setattr(local, "PATIENCE", 60)
    monkeypatch.setattr(Worker, "start", lambda *given: started.append(given))
    study("per_symbol").run(jobs=4)
    assert not started


def job(action, memory=0, **demand):
    @dataclass
    class Job:
        key, libraries = None, ()

        def demand(self):
            return Demand(memory, **demand)

        def __call__(self, bench):
            return {"result": action(bench)}

    return Job()


def results(tasks, jobs, bench=None):
    with Work(jobs).at(bench) as desk:
        return [result["result"] for result in desk.do(tasks, lambda _: None)]


def test_a_task_whose_process_dies_is_done_again_here(only_workers):
    parent = os.getpid()
    tasks = [job(lambda _: os.getpid() if os.getpid() == parent else os._exit(9))] * 2
    assert results(tasks, 2) == [parent] * 2
    assert only_workers == [{}, None]


@pytest.mark.usefixtures("only_workers")
def test_an_error_in_another_process_is_raised_here():
    def refuse(_):
        raise InputError("no")

    with pytest.raises(InputError, match="no"):
        results([job(refuse), job(lambda _: 1)], 2)


def test_lanes_share_the_threads():
    both = Barrier(2, timeout=60)
    tasks = [job(lambda _: (both.wait(), allowed_threads())[1], side_by_side=True)] * 2
    assert results(tasks, 4) == [2, 2]
    assert results([job(lambda _: allowed_threads(), side_by_side=True)], 3) == [3]


def test_fits_that_would_not_fit_in_memory_together_take_turns(monkeypatch):
    monkeypatch.setattr(local, "free_memory", lambda: 10**9)
    task = job(lambda _: time.sleep(0.02) or get_ident(), 6 * 10**8, side_by_side=True)
    assert set(results([task] * 6, 2)) == {get_ident()}


def test_a_mapped_bench_copies_no_array():
    bench = {"frame": pl.DataFrame({"x": np.arange(1e5), "s": ["A"] * 10**5}), "a": np.arange(1e5)}
    layout = Parcel.of(bench).write(Path("shared"))
    assert len(layout[0]) < 5000
    parcel = Parcel.mapped(Path("shared"), layout)
    assert parcel.bench["frame"].equals(bench["frame"])
    for array in (parcel.bench["a"], parcel.bench["frame"]["x"].to_numpy()):
        assert any(np.shares_memory(array, np.frombuffer(b, np.uint8)) for b in parcel.buffers)


def test_workers_end_with_a_killed_parent_whose_script_has_no_main_guard():
    Path("script.py").write_text(
        "import os, subprocess, time\n"
        "from outsample.core.cores import Demand\n"
        "from outsample.work import Work\n"
        "class Sleep:\n"
        "    key, libraries = None, ()\n"
        "    def demand(self): return Demand(0, slow=True)\n"
        "    def __call__(self, bench):\n"
        "        if bench != os.getpid(): subprocess.Popen(['sleep', '600'])\n"
        "        print('working', flush=True); time.sleep(600)\n"
        "with Work(2).at(os.getpid()) as desk: desk.do([Sleep()] * 2, id)\n"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    here = os.environ | {"TMPDIR": str(Path.cwd())}
    with subprocess.Popen([sys.executable, "script.py"], env=here, **pipes) as parent:
        assert [parent.stdout.readline() for _ in range(2)] == ["working\n"] * 2
        assert [*Path().glob("*.shared")]
        parent.kill()
        assert parent.communicate(timeout=60)[0] == ""  # The pipe closes when all have ended.
    assert not [*Path().glob("*.shared")]


def test_jobs_must_be_a_count():
    with pytest.raises(InputError, match="1 or more"):
        Study().run(jobs=0)
