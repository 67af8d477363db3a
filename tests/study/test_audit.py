from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
import pytest
from markets import simulated
from scipy import signal

from outsample import InputError, Run, Study
from outsample.features.base import BaseFeature
from outsample.labels import ForwardReturn
from outsample.models import Linear
from outsample.splits import Spans
from outsample.study.audit import audit_supplied
from outsample.study.audit.nulls import unpredictable
from outsample.trading import Threshold

close, time, rare = pl.col("close"), pl.col("time"), pl.col("rare")
move = close.pct_change()
week = time.dt.truncate("1w")
BARS = simulated(800).with_columns(rare=pl.when(pl.int_range(800) % 97 != 50).then("signal"))
FUTURE = BARS.select("time", coming=(close / pl.col("open") - 1).shift(-1))


def weekly_join(bars, on):
    weeks = bars.group_by(week=week).agg(start=time.first(), stop=time.last(), level=close.last())
    return bars.join_asof(weeks.sort(on), left_on="time", right_on=on)["level"]


def trend(prices):
    return np.polyfit(np.arange(len(prices)), prices, 1)


def closes(function):
    return lambda bars: function(bars["close"].to_numpy())


def in_pandas(function):
    return lambda bars: function(bars.to_pandas().set_index("time")["close"])


def peaks(prices):
    return np.isin(np.arange(len(prices)), signal.find_peaks(prices, prominence=3)[0])


LOW_PASS = signal.butter(2, 0.1)

# Each leak, and an honest feature that looks like it.
PAIRS = {
    "shift": (close.shift(-1), close.shift(1)),
    "shift filled with zero": (move.shift(-3).fill_null(0), move.shift(3).fill_null(0)),
    "centred window": (close.rolling_mean(9, center=True), close.rolling_mean(9)),
    "z-score": (
        (close - close.mean()) / close.std(),
        (close - close.rolling_mean(50)) / close.rolling_std(50),
    ),
    "scaling by the highest": (close / close.max(), close / close.cum_max()),
    "scaling by the last": (close / close.last(), close / close.first()),
    "rank": (close.rank(), in_pandas(lambda prices: prices.expanding().rank())),
    "quantile flag": (move > move.quantile(0.9), move > move.rolling_quantile(0.9, window_size=60)),
    "clipping": (move.clip(move.quantile(0.01), move.quantile(0.99)), move.clip(-0.02, 0.02)),
    "backward fill of the warm-up": (
        close.rolling_mean(20).backward_fill(),
        close.rolling_mean(20, min_samples=1),
    ),
    "backward fill of rare gaps": (rare.backward_fill(), rare.forward_fill()),
    "interpolation": (rare.interpolate(), rare.fill_null(0)),
    "gaps filled with the mean": (
        rare.fill_null(rare.mean()),
        rare.ewm_mean(span=9).forward_fill(),
    ),
    "the label": (
        lambda bars: ForwardReturn().compute(bars)["label"],
        lambda bars: ForwardReturn().compute(bars)["label"].shift(5),
    ),
    "a rare flag of the future": (
        (move.shift(-1) > 0.03).fill_null(False),
        (move > 0.03).fill_null(False),
    ),
    "the week's high": (close.max().over(week), close.cum_max().over(week)),
    "join on the wrong time": (
        lambda bars: weekly_join(bars, "start"),
        lambda bars: bars.select(close.first().over(week)),
    ),
    "mean by weekday": (
        move.mean().over(time.dt.weekday()),
        move.rolling_mean(8).over(time.dt.weekday()),
    ),
    "two-way filter": (
        closes(lambda prices: signal.filtfilt(*LOW_PASS, prices)),
        closes(lambda prices: signal.lfilter(*LOW_PASS, prices)),
    ),
    "convolution": (
        closes(lambda prices: signal.fftconvolve(prices, np.ones(7), "same")),
        closes(lambda prices: signal.fftconvolve(prices, np.ones(7))[: len(prices)]),
    ),
    "detrending": (closes(signal.detrend), close - close.ewm_mean(span=30)),
    "peaks": (closes(peaks), close == close.rolling_max(20)),
    "wrapping round": (closes(lambda prices: np.roll(prices, 5)), close.shift(5)),
    "bars to go": (pl.len() - pl.int_range(pl.len()), pl.int_range(pl.len())),
    "a table from outside": (
        lambda bars: bars.join(FUTURE, "time", maintain_order="left")["coming"],
        lambda bars: bars.join(FUTURE, "time", maintain_order="left")["coming"].shift(),
    ),
    "too short to start": (
        closes(lambda prices: prices - prices[:100].mean() + 0 * prices[99]),
        closes(lambda prices: np.where(np.arange(len(prices)) > 99, prices - prices[99], np.nan)),
    ),
}


def audit(*features, bars=BARS, **steps):
    study = Study(features=features, **steps)
    return audit_supplied(study, study.data.load(bars))


def python(function):
    is_expression = isinstance(function, pl.Expr)
    return {"kind": "python", "function": (lambda _: function) if is_expression else function}


@pytest.mark.parametrize("name", PAIRS)
def test_every_run_catches_the_leak_and_passes_its_look_alike(name):
    leaky, honest = PAIRS[name]
    assert len(audit(python(leaky))) == 1
    assert audit(python(honest)) == []


@pytest.mark.parametrize("name", PAIRS)
def test_the_thorough_audit_raises_no_false_alarm(name):
    assert Study(features=[python(PAIRS[name][1])], model="linear").audit(BARS[:300]) == []


@pytest.mark.parametrize(
    "column",
    [
        close.shift(-1),
        move.shift(-1),
        -move.shift(-1).sign(),
        close.shift(-15) / close,
        close.shift(-1) > close,
        close.rolling_mean(11, center=True),
        (close - close.rolling_mean(10)).sign().shift(-1),
        move.shift(-1) + 0.008 * pl.col("signal"),
        pl.when(move.shift(-1).abs() > 0.025).then(move.shift(-1).sign()).otherwise(0),
    ],
)
def test_a_supplied_column_that_knows_the_future_is_caught_until_it_is_delayed(column):
    bars, feature = BARS.with_columns(mine=column), {"kind": "columns", "names": ["mine"]}
    (leak,) = audit(feature, bars=bars)
    assert (leak.column, "no market allows" in leak.cause) == ("mine", True)
    assert audit(feature | {"delay": 15}, bars=bars) == []


def test_the_screen_sees_a_days_figure_at_its_start_and_one_symbol_among_many():
    feature, day = {"kind": "columns", "names": ["mine"]}, time.dt.date()
    minutes = simulated(40 * 288, every="5m")
    todays = (close.last() / close.first() - 1).over(day)
    assert audit(feature, bars=minutes.with_columns(mine=todays))
    assert not audit(feature, bars=minutes.with_columns(mine=todays.shift(288)))

    mine = pl.when(pl.col("symbol") == "SIM4").then(move.shift(-1).sign()).otherwise("signal")
    (leak,) = audit(feature, bars=simulated(300, symbols=8).with_columns(mine=mine))
    assert leak.symbol == "SIM4"


def test_float32_rounding_is_no_leak():
    def rolling(prices):
        windows = np.lib.stride_tricks.sliding_window_view(np.r_[[prices[0]] * 49, prices], 50)
        return windows.astype(np.float32).copy() @ np.full(50, 0.02, np.float32)

    assert audit(python(closes(rolling))) == []


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("market", [{"periods": 120}, {"edge": 4}, {"spread_bps": 300}])
def test_honest_columns_pass_the_screen(seed, market):
    bars = simulated(**market, seed=seed).with_columns(
        level=close,
        mean=close.rolling_mean(20),
        last=move,
        trend=close.diff(10).sign(),
        age=pl.int_range(pl.len()),
    )
    names = ["signal", "level", "mean", "last", "trend", "age", "volume"]
    assert audit({"kind": "columns", "names": names}, bars=bars) == []


def test_a_leak_is_the_verdict_and_names_step_column_and_time(outsample):
    BARS.write_csv("prices.csv")
    Path("mine.py").write_text("def peek(bars):\n    return bars['close'].shift(-1)\n")
    Path("s.yaml").write_text("data: prices.csv\nfeatures: [{kind: python, function: 'mine:peek'}]")
    for command in ("run s.yaml --out out", "audit s.yaml"):
        code, out, _ = outsample(command)
        assert code == 3
        assert "feature 'mine:peek': column 'peek' of SIM1, first seen at 2010-01-04" in " ".join(
            out.split()
        )
    verdict = Run.load("out").verdict
    assert (verdict.result, verdict.p_value) == ("leak", None)


def test_a_given_position_from_the_future_is_a_leak():
    study = Study(model={"kind": "given", "column": "mine"}, rule="position")
    assert study.run(BARS.with_columns(mine=move.shift(-1).sign())).verdict.result == "leak"
    assert study.audit(BARS.with_columns(mine=0)) == []


def test_unseeded_noise_is_an_error_not_a_leak():
    with pytest.raises(InputError, match="Seed its random numbers"):
        audit(python(lambda bars: np.random.default_rng().normal(size=len(bars))))


class MarketMean(BaseFeature):
    kind: Literal["market_mean"] = "market_mean"

    def _of_bars(self, bars):
        return bars.select(move.over("symbol"), "end").select(close.mean().over("end"))


def test_a_feature_across_symbols_passes():
    study = Study(model="linear").model_copy(update={"features": (MarketMean(),)})
    assert study.audit(simulated(400, symbols=3, gaps=0.1)) == []


def early_label(self, bars):
    return bars.select(label=move.shift(-5), known_at="end")


def no_purge(self, moment, since):
    return np.flatnonzero(self.start < moment + 10**15)


def fit_on_all(self, train, *_, fit=Linear.fit):
    return fit(self, train.at(np.flatnonzero(~np.isnan(train.all_labels))))


def relative_threshold(self, forecast, round_trip):
    needed = np.nanmedian(np.abs(forecast.point))
    return forecast.point > needed, forecast.point < -needed


@pytest.mark.parametrize(
    ("owner", "name", "fault", "step"),
    [
        (ForwardReturn, "_of_symbol", early_label, "label 'forward_return'"),
        (Spans, "known_before", no_purge, "model 'linear'"),
        (Linear, "fit", fit_on_all, "model 'linear'"),
        (Threshold, "_signals", relative_threshold, "rule 'threshold'"),
    ],
)
def test_a_fault_planted_in_the_chain_is_traced_to_its_step(monkeypatch, owner, name, fault, step):
    monkeypatch.setattr(owner, name, fault)
    assert [leak.step for leak in Study(model="linear").audit(BARS)] == [step]


def test_null_copies_keep_the_market_and_lose_the_edge():
    bars = simulated(4000, symbols=2, correlation=0.7, clustering=0.6, drift=0.3, edge=5)
    copy = unpredictable(bars, np.random.default_rng(0))

    def traits(frame):
        one, two = (part.select(move).to_series() for part in frame.partition_by("symbol"))
        pairs = [(one, two), (one.abs(), one.abs().shift()), (one, frame["signal"][:4000].shift())]
        return [one.std(), *(pl.select(pl.corr(a, b)).item() for a, b in pairs)]

    real, null = traits(bars), traits(copy)
    assert null[:3] == pytest.approx(real[:3], rel=0.1)
    assert abs(null[3]) < 0.05 < 0.25 < real[3]
    assert copy.select(close.is_between("low", "high").all()).item()


def test_nulls_show_where_the_real_result_falls(outsample):
    Path("s.yaml").write_text(
        "data: {source: {kind: simulated, periods: 800, edge: 4}}\n"
        "features: [{kind: columns, names: [signal]}]\nmodel: linear"
    )
    code, out, _ = outsample("audit s.yaml --nulls 19")
    assert code == 0
    assert "0 of them match or beat (p = 0.05)" in " ".join(out.split())
    assert not Path("runs").exists()
