import shutil
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from markets import simulated

from outsample import InputError, Study
from outsample.evidence.significance import p_values
from outsample.study.ledger import search_of
from outsample.study.trial import Trial

GIVEN = {"model": {"kind": "given", "column": "mine"}, "rule": "position"}
BARS = simulated(400).with_columns(mine=pl.col("signal").sign())
WRITER = """
import sys, numpy as np
from pathlib import Path
from outsample.study.ledger import record
from outsample.study.trial import Trial
days = np.arange(20_000)
print(flush=True)
for number in range(int(sys.argv[2])):
    trial = Trial(f"{sys.argv[1]}{number}", "", False, np.array([7]), days, days * 1.0, days * 2.0)
    record(trial, Path("ledger.sqlite"))
"""


def trials(bars=BARS, out=None, **steps):
    return Study(**GIVEN, **steps).run(bars, out=out).summary["trials"]


def test_a_repeat_is_no_new_trial_but_any_change_is():
    assert [trials(), trials(name="renamed"), trials(seed=2)] == [1, 1, 2]
    assert trials(BARS.with_columns(-pl.col("mine"))) == 3


def test_other_markets_and_other_dates_are_other_searches():
    other = simulated(400, seed=3).with_columns(symbol=pl.lit("OTHER"), mine=BARS["mine"])
    assert [trials(BARS[:200]), trials(BARS[200:]), trials(other), trials()] == [1, 1, 1, 3]


def test_a_copy_of_the_prices_under_another_name_is_the_same_search():
    trials()
    assert trials(BARS.with_columns(-pl.col("mine"), symbol=pl.lit("second_try"))) == 2


def test_the_ledger_outlives_run_folders_and_moves_only_when_told(monkeypatch):
    trials(out="elsewhere/one")
    shutil.rmtree("elsewhere")
    assert trials(out="elsewhere/two", seed=2) == 2
    monkeypatch.setenv("OUTSAMPLE_LEDGER", "moved/trials.db")
    assert (trials(seed=3), Path("moved/trials.db").is_file()) == (1, True)


def test_more_trials_raise_the_p_value_as_independent_ones_should():
    returns = np.random.default_rng(0).normal(size=(2000, 20))
    returns[:, 0] += 3 / 2000**0.5 - returns[:, 0].mean()
    alone, among = p_values(returns[:, :1], 2000)[0], p_values(returns, 2000)[0]
    assert among == pytest.approx((1 - (1 - alone) ** 20) * (1 + np.log(20)) ** 2, rel=0.3)
    assert p_values(returns[:, [0] * 20], 2000)[0] == pytest.approx(alone)


def writer(name, count):
    command = [sys.executable, "-c", WRITER, name, str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def test_concurrent_and_killed_writers_leave_whole_trials():
    steady, killed = [writer(name, 15) for name in "ab"], writer("k", 10_000)
    killed.stdout.readline()
    deadline = time.monotonic() + 30
    while not Path("ledger.sqlite-journal").exists() and time.monotonic() < deadline:
        pass  # A journal means that a write is under way.
    killed.kill()
    for process in [*steady, killed]:
        process.communicate()
    assert [process.returncode for process in steady] == [0, 0]

    days = np.arange(3)
    mine = Trial("mine", "", False, np.array([7]), days, days, days)
    _, *stored = search_of([mine], Path("ledger.sqlite"))
    assert sum(trial.id[0] in "ab" for trial in stored) == 30
    assert all(trial.timing.tolist() == list(range(0, 40_000, 2)) for trial in stored)


def test_no_verdict_without_a_sound_ledger():
    trials()
    with sqlite3.connect("runs/ledger.sqlite") as ledger:
        ledger.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="newer Outsample"):
        trials()
    Path("runs/ledger.sqlite").write_text("not a database" * 20)
    with pytest.raises(InputError, match="cannot be used"):
        trials()
