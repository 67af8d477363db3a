"""Ranking and hedging, against slow twins and against what they are for."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pydantic import ValidationError

from outsample.core.bars import DAY, ticks
from outsample.core.errors import InputError
from outsample.core.forecast import Forecast
from outsample.trading import Backtest, Orders, Rank


def ranked(bars, point, **options):
    return Rank(**options).orders(bars, Forecast("value", np.asarray(point, float)), 0)


@pytest.fixture
def ragged(make_bars):
    rng = np.random.default_rng(0)
    days = [np.flatnonzero(rng.random(60) < 0.85)[n : 50 - n] for n in range(7)]
    return pl.concat(make_bars([1] * len(own), f"S{n}", own * DAY) for n, own in enumerate(days))


@pytest.mark.parametrize(
    ("point", "options", "expected"),
    [
        ([4, 1, 3, 2], {"top": 1, "bottom": 2}, [0.5, -0.25, 0, -0.25]),
        ([4, 1, 3, 2], {"top": 0.5, "bottom": 0}, [0.5, 0, 0.5, 0]),
        ([4, 4, 3, 2], {"top": 1, "bottom": 1}, [0.25, 0.25, 0, -0.5]),
        ([1, 1, 1, 1], {"top": 1, "bottom": 3}, [0, 0, 0, 0]),
        ([1, np.nan, 2, np.nan], {}, [-0.5, 0, 0.5, 0]),
        ([1, np.nan, np.nan, np.nan], {}, [0, 0, 0, 0]),
    ],
)
def test_one_ranking(make_bars, point, options, expected):
    bars = pl.concat(make_bars([1], name) for name in "ABCD")
    assert ranked(bars, point, **options).position.tolist() == expected


def test_ranks_match_a_slow_twin(ragged):
    rng = np.random.default_rng(1)
    point = np.where(rng.random(len(ragged)) < 0.1, np.nan, rng.normal(size=len(ragged)))
    table = ragged.with_columns(point=point).with_row_index().fill_nan(None)
    first, expected = table.drop_nulls()["end"].min(), np.zeros(len(ragged))
    for step, now in enumerate(
        table.filter(pl.col("end") >= first).sort("end").partition_by("end")
    ):
        if step % 3 == 0:
            book, names = (
                dict.fromkeys(ragged["symbol"], 0),
                now.drop_nulls().sort("point")["symbol"],
            )
            for side, chosen in ((0.5, names.tail(2)), (-0.5, names.head(1))):
                for name in chosen:
                    book[name] += side / len(chosen)
        expected[now["index"]] = [book[name] for name in now["symbol"]]
    assert_allclose(ranked(ragged, point, top=2, bottom=1, every=3).position, expected)


@pytest.mark.parametrize("options", [{"top": 0, "bottom": 0}, {"top": 1.5}, {"top": 0.9}])
def test_senseless_sides_are_refused(options):
    with pytest.raises(ValidationError):
        Rank(**options)


def test_fixed_units_cannot_be_ranked(ragged):
    with pytest.raises(InputError, match="Remove 'units'"):
        Backtest(units=1).run(ragged, ranked(ragged, np.arange(len(ragged))))


def test_the_hedge_matches_a_slow_twin(ragged):
    rng, rows = np.random.default_rng(2), len(ragged)
    position = np.repeat(rng.choice([-1.0, 0, 1], rows), 15)[:rows]
    bars = ragged.with_columns(basket_weight=pl.col("symbol").rle_id() + 1.0)
    table = bars.with_columns(position=position, beta=rng.uniform(0, 2, rows)).with_row_index()
    latest, book, expected = {}, {}, np.zeros(rows)
    for step, now in enumerate(table.sort("end").partition_by("end")):
        before = {name: bar["position"] for name, bar in latest.items()}
        latest |= {bar["symbol"]: bar | {"step": step} for bar in now.to_dicts()}
        if any(bar["position"] != before.get(name, 0) for name, bar in latest.items()):
            live = pl.DataFrame([bar for bar in latest.values() if step - bar["step"] <= 10])
            held = live["position"] * live["basket_weight"] / 28
            net = (
                held
                - (held * live["beta"]).sum() * live["basket_weight"] / live["basket_weight"].sum()
            )
            book = dict(zip(live["symbol"], net / max(net.abs().sum() / 0.6, 1), strict=True))
        expected[now["index"]] = [book.get(name, 0) for name in now["symbol"]]
    orders = Backtest(max_gross=0.6).hedged(bars, Orders.following(position), table["beta"])
    assert_allclose(orders.position, expected, atol=1e-12)


def test_a_hedged_book_has_no_market_beta_and_pays_for_its_hedge(make_bars):
    rng, betas, days = np.random.default_rng(3), [0.4, 0.8, 1.2, 1.6], 1500
    market, parts = rng.normal(0, 0.01, days), []
    for beta in betas:
        close = 100 * np.cumprod(1 + beta * market + rng.normal(0, 0.002, days))
        start = np.r_[100, close[:-1]]
        prices = np.column_stack([start, np.maximum(start, close), np.minimum(start, close), close])
        parts.append(make_bars(prices, f"B{beta}"))
    bars, backtest = pl.concat(parts), Backtest()
    sizes = np.where(ticks(bars["time"]) // DAY // 10 % 2, 1, 0.8)
    orders = Orders.following(np.repeat([0, 0, 1, 1], days) * sizes)
    bare = backtest.run(bars, orders)
    hedged = backtest.run(bars, backtest.hedged(bars, orders, np.repeat(betas, days)))
    bare_beta, hedged_beta = (
        np.polyfit(market[1:], each.equity["equity"].pct_change()[1:], 1)[0]
        for each in (bare, hedged)
    )
    assert bare_beta > 0.6
    assert abs(hedged_beta) < 0.01
    assert (hedged.by_symbol["fees"] > 0).all()
    assert hedged.by_symbol["pnl"].sum() == pytest.approx(hedged.equity["equity"][-1] - 100_000)


def test_orders_share_the_room_under_the_cap(make_bars):
    bars = pl.concat(make_bars([10] * 3, name) for name in "ABC")
    orders = Orders(np.array([0.5, 0.5, 0, 0, 0.6, 0, 0, -0.3, 0]), np.zeros(9, bool), whole=True)
    outcome = Backtest(max_gross=0.8, fee_bps=0, slippage_bps=0).run(bars, orders)
    assert_allclose(outcome.exposure[2::3], [0.5, 0.2, -0.1])


def test_the_benchmark_and_the_default_weights_are_the_baskets(make_bars):
    bars = pl.concat([make_bars([1, 1, 2], "A"), make_bars([1, 1, 1], "B")])
    weighted = bars.with_columns(basket_weight=np.repeat([3.0, 1.0], 3))
    statistics = Backtest(fee_bps=0, slippage_bps=0).run(weighted, np.ones(6)).statistics
    assert statistics["buy_and_hold_return"] == statistics["total_return"] == 0.75
