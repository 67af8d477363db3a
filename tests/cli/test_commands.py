import socket
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from markets import simulated

from outsample import Run


def test_demo_runs_offline(outsample, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("went online"))
    code, out, _ = outsample("demo --out demo")
    run = Run.load("demo")
    assert code == 0
    assert out.startswith(f"Verdict: {run.verdict.result.replace('_', ' ')}")
    assert str(run.report) in out
    assert run.summary["backtest"]["periods_per_year"] == pytest.approx(252, abs=1)


def test_help_imports_nothing_heavy():
    code = "import sys, outsample.cli; print({'polars', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("name", ["daily/SPY.csv", "eth/binance_ETHUSDT_1m_2021-04_2021-05.csv.gz"])
def test_init_then_run_on_real_prices(outsample, market_data, name):
    assert outsample(f"init {market_data / name}")[0] == 0
    assert outsample("run study.yaml --out out")[0] == 0
    assert Run.load("out").verdict.result in ("no_edge", "inconclusive")


def test_init_keeps_an_existing_study_and_run_takes_changes(outsample):
    simulated(400).write_csv("a: b.csv")
    simulated(500).write_parquet("other.parquet")
    assert outsample("init 'a: b.csv' --out studies/one.yaml")[0] == 0
    assert outsample("init 'a: b.csv' --out studies/one.yaml")[0] == 2
    assert outsample("run studies/one.yaml")[0] == 0
    outsample("run studies/one.yaml --data other.parquet --set split.folds=2 --out out")
    run = Run.load("out")
    assert (run.summary["data"]["rows"], run.forecasts["fold"].max()) == (500, 2)


def test_bars_to_standard_output(outsample):
    simulated(120, every="1m").write_csv("minutes.csv")
    code, out, _ = outsample("bars minutes.csv --every 1h --out -")
    bars = pl.read_csv(out.encode())
    assert (code, bars.height) == (0, 2)
    assert bars.columns[:8] == ["symbol", "time", "end", "open", "high", "low", "close", "volume"]


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (None, "--data missing.csv", "missing.csv"),
        (lambda bars: bars.drop("close"), "", "close"),
        (None, "--set modle=linear", "Did you mean 'model'"),
        (None, "--set seed", "NAME=VALUE"),
        (lambda bars: bars.rename({"high": "low", "low": "high"}), "", "swapped"),
        (lambda bars: bars.head(30), "", "Too few rows"),
        (lambda bars: bars.with_columns(open=1, high=1, low=1, close=1, volume=0), "", "no trade"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_no_run(outsample, spoil, options, message):
    bars = simulated(400)
    (spoil(bars) if spoil else bars).write_csv("prices.csv")
    Path("study.yaml").write_text("data: prices.csv")
    code, out, err = outsample(f"run study.yaml {options}")
    assert (code, out, err.count("error:")) == (2, "", 1)
    assert message in err
    assert not Path("runs").exists()
