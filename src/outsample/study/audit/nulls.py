"""The same study on copies of the data in which nothing can be foreseen."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from outsample.core.arrays import Floats
from outsample.core.bars import each_symbol, floats
from outsample.data import Market
from outsample.study.chain import run_chain
from outsample.study.progress import Progress
from outsample.study.schema import Plan


@dataclass(frozen=True)
class Nulls:
    """The study's Sharpe ratio, and those of its copies. No trade counts as 0."""

    sharpe: float
    sharpes: Floats

    @property
    def as_good(self) -> int:
        return int(np.sum(self.sharpes >= self.sharpe))

    @property
    def p_value(self) -> float:
        return (self.as_good + 1) / (len(self.sharpes) + 1)

    def quantiles(self, *shares: float) -> list[float]:
        return [float(value) for value in np.quantile(self.sharpes, shares)]


def run_on_nulls(plan: Plan, market: Market, copies: int, progress: Progress) -> Nulls:
    def sharpe(bars: pl.DataFrame) -> float:
        outcome = run_chain(plan, replace(market, bars=bars)).outcome
        return outcome.statistics["sharpe"] or 0.0

    nulls = [
        sharpe(unpredictable(market.bars, np.random.default_rng([plan.seed, copy])))
        for copy in progress.each("nulls", range(copies))
    ]
    return Nulls(sharpe(market.bars), np.array(nulls))


def unpredictable(bars: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Mirror each bar about the drift, or not, by a coin that all symbols share at that time.

    Drift, fat tails, volatility clusters, correlation, times and the other columns all stay.
    """
    times = bars["time"].unique().sort()
    coins = rng.choice([-1.0, 1.0], len(times))
    return pl.concat(
        _mirrored(part, coins[times.search_sorted(part["time"]).to_numpy()])
        for part in each_symbol(bars)
    )


def _mirrored(bars: pl.DataFrame, signs: Floats) -> pl.DataFrame:
    names = [name for name in ("open", "high", "low", "close", "vwap") if name in bars]
    prices = {name: floats(bars[name]) for name in names}
    positive = not any((values <= 0).any() for values in prices.values())
    levels = {name: np.log(values) if positive else values for name, values in prices.items()}
    before = np.concatenate([levels["open"][:1], levels["close"][:-1]])
    moves = {name: level - before for name, level in levels.items()}
    # The gap and the body each keep their own drift.
    gap_drift, drift = moves["open"].mean(), moves["close"].mean()
    centres = dict.fromkeys(names, (gap_drift + drift) / 2) | {"open": gap_drift, "close": drift}
    moves = {name: centres[name] + signs * (move - centres[name]) for name, move in moves.items()}
    extremes = [moves[name] for name in ("open", "high", "low", "close")]
    moves |= {"high": np.max(extremes, axis=0), "low": np.min(extremes, axis=0)}
    start = before[0] + np.cumsum(moves["close"]) - moves["close"]
    return bars.with_columns(
        pl.Series(name, np.exp(start + move) if positive else start + move, nan_to_null=True)
        for name, move in moves.items()
    )
