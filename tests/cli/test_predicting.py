import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
from markets import simulated

from outsample import InputError, Study, predict
from outsample.data import Simulated

BARS = simulated(320, edge=3)
USUAL = {"model": "linear", "split": "holdout", "features": [{"kind": "returns", "lags": [1, 2]}]}


def notes(prediction):
    return " ".join(prediction.notes)


@pytest.fixture
def run():
    """Of the first 300 bars of a file with no symbol column."""
    BARS.drop("symbol").write_csv("prices.csv")
    data = {"path": "prices.csv", "end": BARS["time"][299].date()}
    features = [{"kind": "columns", "names": ["signal"]}]
    return Study(**USUAL | {"features": features}, data=data).run(out="run")


def test_every_format_gives_the_same_answer_and_the_verdict(outsample, run):
    wanted = predict(run).latest.row(0, named=True)
    assert wanted["time"] == BARS["time"][-1]  # The study's `end` is lifted.
    verdict = f"The run's verdict: {run.verdict.result.replace('_', ' ')}"

    code, out, _ = outsample("predict run")
    header, row, _, last = out.splitlines()
    assert (code, header.split()) == (0, list(wanted))
    assert float(row.split()[5]) == pytest.approx(wanted["forecast"], rel=1e-6)
    assert last.startswith(verdict)

    _, out, err = outsample("predict run --format csv")
    written = pl.read_csv(out.encode(), try_parse_dates=True).row(0, named=True)
    assert written == wanted | {"verdict": run.verdict.result}
    assert verdict in err
    assert outsample("predict run --out now.csv")[1] == ""
    assert Path("now.csv").read_text() == out

    outsample("predict run --out now.json")
    document = json.loads(Path("now.json").read_text())
    assert document["rows"] == [wanted | {key: wanted[key].isoformat() for key in ("time", "end")}]
    assert document["verdict"] == run.summary["verdict"]
    assert document["since"] == BARS["time"][299].isoformat()

    assert len(outsample("predict run --show history --format csv")[1].splitlines()) == 22


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda bars: bars.drop("signal"), "", "no column 'signal'"),
        (lambda bars: bars.tail(5), "", "too short"),
        (lambda _: simulated(320, every="1h"), "", "bars of 1h, but the run's are of 1d"),
        (lambda bars: bars.with_columns(symbol=pl.lit("ETH")), "--since soon", "since: 'soon'"),
        (lambda bars: bars, "--since 2030-01-01", "the last finished bar"),
        (lambda bars: bars, "--out now.xls", "unknown format"),
    ],
)
def test_bad_input_gets_one_message(outsample, run, spoil, options, message):
    spoil(BARS).drop("symbol").write_csv("newer.csv")
    code, out, err = outsample(f"predict run --data newer.csv {options}")
    assert (code, out, err.count("error:")) == (2, "", 1)
    assert message in err


def test_what_differs_from_the_run_is_said(run):
    newer = BARS.drop("symbol").with_columns(extra=1, signal=pl.col("signal").shift(-1))
    newer.write_csv("newer.csv")
    found = predict(run, "newer.csv")
    assert found.latest["symbol"].to_list() == ["prices"]
    for words in ("named newer, for the run's prices", "did not: extra", "count as gaps: signal"):
        assert words in notes(found)
    assert "not out of sample" not in notes(found)
    assert "not out of sample" in notes(predict(run, BARS.drop("symbol").head(250)))


def test_other_sessions_than_the_runs_are_said():
    hours = simulated(1000, every="1h", weekdays=False)
    run = Study(**USUAL, backtest={"flat_at_close": True}).run(hours)
    assert "run's as round the clock" not in notes(predict(run, hours))
    by_day = hours.filter(pl.col("time").dt.hour().is_between(9, 15))
    assert "run's as round the clock" in notes(predict(run, by_day, since=by_day["time"][-1]))


def test_an_unfinished_bar_is_ignored(run):
    during = BARS["time"][-1] + timedelta(hours=12)
    early = predict(run, now=during)
    assert early.latest["time"].item() == BARS["time"][-2]
    assert "Ignored 1 unfinished bar" in notes(early)
    # A file that was saved in mid-bar does not become complete by waiting.
    os.utime("prices.csv", (during.timestamp(),) * 2)
    assert predict(run).history.equals(early.history)


def test_a_period_that_the_data_does_not_complete_is_ignored():
    market = Simulated(periods=2400, every="1m", weekdays=False, ticks_per_bar=2)
    minutes, trades = market.bars(), market.ticks()
    cut = pl.col("time") < minutes["time"][-4]
    of_frame = Study(**USUAL, data={"every": "10m"}).run(minutes.head(2000))
    trades.filter(cut).write_csv("trades.csv")
    for data in (minutes.filter(cut), "trades.csv"):
        assert predict(of_frame, data).latest["time"].item() == minutes["time"][-20]


@pytest.mark.parametrize(
    ("calendar", "every", "last", "due"),
    [
        ("24/7", "1h", "2024-03-28 19:00", "2024-03-28 21:00"),
        # Good Friday and a weekend follow.
        ("XNYS", "1h", "2024-03-28 19:00", "2024-04-01 14:30"),
        ("XNYS", "1d", "2024-03-28 00:00", "2024-04-01 20:00"),
    ],
)
def test_data_is_stale_once_a_later_bar_is_due(calendar, every, last, due):
    last, due = (datetime.fromisoformat(text).replace(tzinfo=UTC) for text in (last, due))
    bars = simulated(2000, every=every, start="2024-01-22" if every == "1h" else "2023-01-02")
    bars = bars.filter(pl.col("time") <= last).drop("end")
    run = Study(**USUAL, data={"calendar": calendar}).run(bars)
    fresh, stale = (predict(run, now=moment) for moment in (due - timedelta(seconds=1), due))
    assert (fresh.latest["stale"].item(), stale.latest["stale"].item()) == (False, True)
    assert ("is stale" in notes(fresh), "is stale" in notes(stale)) == (False, True)


def test_event_bars_need_the_trades_from_the_start():
    trades = Simulated(periods=300, every="1m", weekdays=False).ticks()
    trades.write_csv("trades.csv")
    run = Study(**USUAL, data={"path": "trades.csv", "every": "20 ticks"}).run()
    assert predict(run).latest["stale"].item()
    trades[7:].write_csv("later.csv")
    with pytest.raises(InputError, match="counted from the first trade"):
        predict(run, "later.csv")


def test_symbols_stay_text(outsample):
    Study(**USUAL).run(BARS.with_columns(symbol=pl.lit("=A1\x1b[2J")), out="run")
    assert outsample("predict run")[1].splitlines()[1].startswith("=A1?[2J ")
    assert outsample("predict run --format csv")[1].splitlines()[1].startswith("'=A1")


def test_a_leaked_run_exits_as_it_did(outsample):
    knows = BARS.with_columns(signal=pl.col("close").shift(-1) / pl.col("open").shift(-1) - 1)
    Study(model={"kind": "given", "column": "signal"}, label={"horizon": 1}).run(knows, out="run")
    code, out, _ = outsample("predict run")
    assert (code, "verdict: leak" in out) == (3, True)


def test_a_lightgbm_run_is_answered_without_heavy_imports():
    run = Study(split="holdout").run(simulated(600, every="1m", weekdays=False), out="run")
    code = (
        "import atexit, sys, outsample.cli;"
        "atexit.register(lambda: print({'pandas', 'sklearn', 'plotly', 'torch'} & {*sys.modules}));"
        "outsample.cli.main()"
    )
    line = [sys.executable, "-c", code, "predict", "run", "--format", "csv"]
    *table, heavy = subprocess.check_output(line, text=True).splitlines()
    assert heavy == "set()"
    found = pl.read_csv("\n".join(table).encode())
    assert found["forecast"].item() == predict(run).latest["forecast"].item()
