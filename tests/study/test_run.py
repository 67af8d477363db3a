import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from markets import simulated
from polars.testing import assert_frame_equal

from outsample import InputError, Run, Study

PLANTED = {
    "features": [{"kind": "columns", "names": ["signal"]}, {"kind": "returns"}],
    "label": {"horizon": 1},
    "backtest": {"fee_bps": 0.5, "slippage_bps": 0.5},
}
GIVEN = {"model": {"kind": "given", "column": "mine"}, "rule": "position"}


def market(**options):
    return {"source": {"kind": "simulated", "periods": 1500, **options}}


@pytest.mark.parametrize("label", ["forward_return", "direction"])
@pytest.mark.parametrize("model", ["linear", "lightgbm"])
def test_a_planted_edge_is_found_and_noise_is_not(model, label):
    steps = PLANTED | {"model": model, "label": {"kind": label, "horizon": 1}}
    assert Study(data=market(edge=4), **steps).run().verdict.result == "edge"
    assert Study(data=market(), **steps).run().verdict.result != "edge"


def test_the_run_folder_keeps_its_contract():
    run = Run.load(Study(data=market(symbols=2, edge=3), **PLANTED).run(out="out").folder)
    assert run.forecasts.columns == ["symbol", "time", "fold", "label", "forecast"]
    assert run.equity.columns == ["time", "equity"]
    trades = pl.read_csv("out/trades.csv")
    assert trades.height == run.summary["backtest"]["trades"] > 0
    assert 100_000 + trades["pnl"].sum() == pytest.approx(run.summary["backtest"]["final_equity"])
    assert {path.name for path in Path("out/models").iterdir()} == {
        "final",
        *(f"fold-{number}" for number in range(1, 6)),
    }
    json.loads(Path("out/summary.json").read_text(), parse_constant=pytest.fail)
    by_fold = np.prod(1 + run.table("folds")["total_return"].to_numpy()) - 1
    assert by_fold == pytest.approx(run.summary["backtest"]["total_return"])
    assert run.table("folds")["trades"].sum() == trades.height


@pytest.mark.parametrize("frame", [False, True])
def test_the_stored_study_gives_the_same_forecasts_and_trades(frame):
    first = Study().run(simulated(900).to_pandas()) if frame else Study(data=market()).run()
    again = Study.load(first.folder / "study.yaml").run()
    assert again.folder != first.folder
    assert again.summary["data"]["hash"] == first.summary["data"]["hash"]
    assert_frame_equal(again.forecasts, first.forecasts, check_exact=True)
    assert_frame_equal(again.trades, first.trades, check_exact=True)


def test_a_given_position_is_tested_on_every_row_and_fills_at_the_next_open():
    bars = simulated(300).with_columns(mine=pl.col("signal").sign())
    run = Study(**GIVEN, backtest={"slippage_bps": 0}).run(bars)
    assert run.forecasts["forecast"].to_list() == bars["mine"].to_list()
    assert run.trades.row(0, named=True)["entry_price"] == bars["open"][1]
    assert "rests on 'mine'" in run.verdict.reasons[-1]


def test_holding_a_rising_market_is_no_edge():
    bars = simulated(1000, drift=0.6).with_columns(mine=(pl.col("signal") > -1).cast(int))
    run = Study(**GIVEN, backtest={"fee_bps": 0}).run(bars)
    assert run.verdict.result == "no_edge"
    assert "only the market's own move" in " ".join(run.verdict.reasons)


def test_a_study_that_never_trades_finishes_and_says_so():
    run = Study(**GIVEN).run(simulated(100).with_columns(mine=0))
    assert run.verdict.result == "inconclusive"
    assert "no trade at all" in run.verdict.reasons[0]


def test_a_position_out_of_range_is_refused():
    with pytest.raises(InputError, match="must be from -1 to 1"):
        Study(**GIVEN).run(simulated(100).with_columns(mine=100))


def test_a_price_is_not_a_forecast_return():
    with pytest.raises(InputError, match="no return"):
        Study(model={"kind": "given", "column": "close"}).run(simulated(100))


def test_utc_and_new_york_stamps_give_the_same_trades():
    bars = simulated(200, every="1h", start="2024-03-06", weekdays=False)
    bars = bars.with_columns(mine=pl.col("signal").sign()).drop("end")
    local = pl.col("time").dt.convert_time_zone("America/New_York").dt.replace_time_zone(None)
    bars.write_csv("utc.csv")
    bars.with_columns(local).write_csv("local.csv")
    utc = Study(data="utc.csv", **GIVEN).run()
    new_york = Study(data={"path": "local.csv", "timezone": "America/New_York"}, **GIVEN).run()
    assert utc.trades.height > 5
    assert_frame_equal(new_york.trades, utc.trades)


@pytest.mark.parametrize("rows", [3, 24, 60])
def test_too_few_rows(rows):
    with pytest.raises(InputError, match="Too few rows"):
        Study().run(simulated(rows), out="out")
    assert not Path("out").exists()


def test_a_finished_run_is_never_overwritten():
    study = Study(data=market(), model="linear")
    summary = study.run(out="out").summary
    with pytest.raises(InputError, match="never overwrites"):
        study.run(out="out")
    assert Run.load("out").summary == summary


def test_a_failure_while_writing_leaves_nothing(monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("outsample.api.write_report", full_disk)
    with pytest.raises(OSError, match="No space"):
        Study(data=market(), model="linear").run(out="results/out")
    assert list(Path("results").iterdir()) == []


def test_a_name_cannot_move_the_run_folder(tmp_path):
    run = Study(name="../../a b", data=market(), model="linear").run()
    assert run.folder.parent == tmp_path / "runs"
