"""A seeded market whose truth is known."""

from dataclasses import dataclass
from datetime import date
from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from outsample.core.arrays import Floats, Ints
from outsample.core.bars import DAY, as_times
from outsample.core.durations import SECOND, WEEK, YEAR, Duration, parse_duration
from outsample.core.errors import InputError
from outsample.core.step import Step
from outsample.data.limits import MOST_SIMULATED, MOST_SYMBOLS
from outsample.data.moments import Moment, instant

_LAST_SECOND = int(instant(date.max).timestamp())
_VOLATILITY_MEMORY = 0.98  # The autocorrelation of log volatility, from bar to bar.
_TICKS_PER_BAR = 20
# Each has a random stream of its own, so that one option does not reshuffle the others.
_STREAMS = ("moves", "jumps", "tails", "clusters", "signal", "range", "volume", "gaps", "ticks")


@dataclass(frozen=True)
class _Path:
    """Log prices, in arrays with a row for each symbol and a column for each bar."""

    times: Ints
    open: Floats
    close: Floats
    sigma: Floats
    signal: Floats


class Simulated(Step):
    """A random market. With no drift and no edge, no strategy can expect a profit in it."""

    kind: Literal["simulated"] = "simulated"
    symbols: int = Field(1, ge=1, le=MOST_SYMBOLS)
    """How many symbols there are."""
    periods: int = Field(2000, ge=1)
    """How many bars each symbol has, before gaps."""
    every: Duration = "1d"
    """The length of a bar."""
    start: Moment = date(2010, 1, 4)
    """When the first bar starts."""
    weekdays: bool = True
    """Trade from Monday to Friday only, rather than round the clock."""
    seed: int = Field(0, ge=0)
    """The same seed gives the same market."""
    drift: float = 0.0
    """The expected return a year, continuously compounded."""
    volatility: float = Field(0.2, gt=0)
    """The standard deviation of returns over a year."""
    tails: float | None = Field(None, gt=2)
    """Student-t degrees of freedom: 4 gives fat tails. Normal if not set."""
    clustering: float = Field(0.0, ge=0, le=1)
    """The standard deviation of slowly moving log volatility: 0.5 gives clear clusters."""
    correlation: float = Field(0.0, ge=0, le=1)
    """The correlation between any two symbols' returns."""
    gaps: float = Field(0.0, ge=0, lt=1)
    """The share of bars that are missing."""
    overnight: float = Field(0.0, ge=0, lt=1)
    """The share of variance that comes as a jump before each day's first open."""
    spread_bps: float = Field(0.0, ge=0, lt=10_000)
    """The distance from bid to ask, between which trades bounce."""
    ticks_per_bar: int | None = Field(None, ge=2)
    """Build each bar from this many trades. A spread or `ticks()` alone takes 20."""
    edge: float = Field(0.0, ge=0)
    """The annual Sharpe ratio, before costs, of trading the sign of the `signal` column."""
    persistence: float = Field(0.9, ge=0, lt=1)
    """The autocorrelation of `signal`, from bar to bar."""

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        _refuse_too_many(self.symbols * self.periods, "bars")
        if self._first + self._span * self._length > _LAST_SECOND * SECOND:
            raise ValueError("the bars run past the year 9999. Lower `periods` or `every`.")
        if self.edge**2 > self._periods_per_year:
            raise ValueError(
                f"`edge` can be at most {self._periods_per_year**0.5:.1f} with {self.every} bars."
            )
        return self

    def bars(self) -> pl.DataFrame:
        """The market's bars, with the planted `signal` as known at each one's end."""
        if self.spread_bps or self.ticks_per_bar:
            path, prices, sizes = self._trades()
            volume = sizes.sum(axis=2)
            columns = {
                "open": prices[..., 0],
                "high": prices.max(axis=2),
                "low": prices.min(axis=2),
                "close": prices[..., -1],
                "volume": volume,
                "vwap": (prices * sizes).sum(axis=2) / volume,
                "trades": np.full(volume.shape, float(prices.shape[2])),
            }
        else:
            path = self._path()
            columns = self._continuous(path)
        bars = self._table(path.times[:, None], {**columns, "signal": path.signal})
        end = pl.col("time") + pl.duration(microseconds=self._length)
        return bars.insert_column(2, end.alias("end"))

    def ticks(self) -> pl.DataFrame:
        """The market's trades: `symbol, time, price, size`."""
        path, prices, sizes = self._trades()
        offsets = np.arange(prices.shape[2]) * (self._length // prices.shape[2])
        return self._table(path.times[:, None] + offsets, {"price": prices, "size": sizes})

    @property
    def _length(self) -> int:
        return parse_duration(self.every)

    @property
    def _first(self) -> int:
        return round(instant(self.start).timestamp() * SECOND)

    @property
    def _skips_weekends(self) -> bool:
        return self.weekdays and self._length <= DAY

    @property
    def _span(self) -> int:
        """Enough periods of the clock to hold every bar and the weekends between."""
        if self._skips_weekends:
            return self.periods * 3 // 2 + 3 * DAY // self._length
        return self.periods

    @property
    def _periods_per_year(self) -> float:
        return YEAR / self._length * (5 / 7 if self._skips_weekends else 1)

    def _random(self, stream: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, _STREAMS.index(stream)])

    def _times(self) -> Ints:
        elapsed = np.arange(self.periods, dtype=np.int64) * self._length
        if not self._skips_weekends:
            return self._first + elapsed
        into_week = (self._first + 3 * DAY) % WEEK  # 1970 began on a Thursday.
        weeks, rest = np.divmod(min(into_week, 5 * DAY) + elapsed, 5 * DAY)
        return np.asarray(self._first - into_week + weeks * WEEK + rest)

    def _shocks(self, stream: str) -> Floats:
        """Standard normals, correlated between symbols."""
        draws = self._random(stream).standard_normal((self.symbols + 1, self.periods))
        return np.asarray(
            self.correlation**0.5 * draws[0] + (1 - self.correlation) ** 0.5 * draws[1:]
        )

    def _turbulence(self) -> Floats:
        """Each bar's multiple of the usual volatility, market-wide, with a mean square of 1."""
        scale = np.ones(self.periods)
        if self.clustering:
            slow = _persistent(self._random("clusters"), (1, self.periods), _VOLATILITY_MEMORY)[0]
            scale *= np.exp(self.clustering * slow - self.clustering**2)
        if self.tails:
            draws = self._random("tails").chisquare(self.tails, self.periods)
            scale *= np.sqrt((self.tails - 2) / draws)
        return scale

    def _path(self) -> _Path:
        times, turbulence = self._times(), self._turbulence()
        per_year = self._periods_per_year
        usual = self.volatility * np.sqrt((1 - self.overnight) / per_year)
        sigma = usual * turbulence
        # Less half the variance, so that it is the simple return whose mean is zero.
        moves = sigma * self._shocks("moves") - sigma**2 / 2 + self.drift / per_year

        signal = _persistent(self._random("signal"), moves.shape, self.persistence)
        # sign(signal) * (slope * signal + noise) has mean slope * √(2/π) and mean square
        # 1 + slope². This slope gives it the Sharpe ratio asked for.
        sharpe = self.edge / np.sqrt(per_year)
        slope = sharpe / np.sqrt(2 / np.pi - sharpe**2 * (1 - 2 / np.pi))
        moves[:, 1:] += slope * usual * signal[:, :-1]

        jumps = np.zeros_like(moves)
        if self.overnight:
            days = times // DAY
            share = self.overnight * max(1, DAY / self._length) / per_year
            size = self.volatility * share**0.5 * turbulence * (np.diff(days, prepend=days[0]) > 0)
            jumps = size * self._shocks("jumps") - size**2 / 2
        opens = np.log(100) + np.cumsum(jumps + np.pad(moves[:, :-1], ((0, 0), (1, 0))), axis=1)
        closes = opens + moves
        if np.abs(closes).max() > 600:
            raise InputError(
                "The simulated prices leave the range of numbers. "
                "Lower `volatility`, `drift` or `periods`."
            )
        return _Path(times, opens, closes, sigma, signal)

    def _continuous(self, path: _Path) -> dict[str, Floats]:
        """Bars whose high and low are each drawn exactly as a Brownian bridge's would fall."""
        draws = self._random("range").standard_exponential((2, *path.open.shape))
        reach = np.sqrt((path.close - path.open) ** 2 + 2 * path.sigma**2 * draws) / 2
        middle = (path.open + path.close) / 2
        opens, closes = np.exp(path.open), np.exp(path.close)
        return {
            "open": opens,
            "high": np.maximum(np.exp(middle + reach[0]), np.maximum(opens, closes)),
            "low": np.minimum(np.exp(middle - reach[1]), np.minimum(opens, closes)),
            "close": closes,
            "volume": np.ceil(self._random("volume").lognormal(10, 0.5, opens.shape)),
        }

    def _trades(self) -> tuple[_Path, Floats, Floats]:
        """Prices and sizes, by symbol, bar and trade, along a bridge from open to close."""
        count = self.ticks_per_bar or _TICKS_PER_BAR
        _refuse_too_many(self.symbols * self.periods * count, "trades")
        path = self._path()
        random, shape = self._random("ticks"), (*path.open.shape, count)
        steps = random.standard_normal(shape) * path.sigma[:, None] / np.sqrt(count - 1)
        steps[..., 0] = 0
        walk = steps.cumsum(axis=2)
        miss = (path.close - path.open)[..., None] - walk[..., -1:]
        middle = np.exp(path.open[..., None] + walk + miss * np.linspace(0, 1, count))
        bounce = (random.integers(2, size=shape) - 0.5) * self.spread_bps / 10_000
        return path, middle * (1 + bounce), np.ceil(random.lognormal(4, 1, shape))

    def _table(self, times: Ints, columns: dict[str, Floats]) -> pl.DataFrame:
        """The long table, less its gaps. `times` has a row for each bar."""
        width = len(str(self.symbols))
        names = pl.Series([f"SIM{number + 1:0{width}}" for number in range(self.symbols)])
        table = pl.DataFrame(
            {
                "symbol": names.gather(np.repeat(np.arange(self.symbols), times.size)),
                "time": as_times("time", np.tile(times.ravel(), self.symbols)),
                **{name: values.ravel() for name, values in columns.items()},
            }
        )
        if not self.gaps:
            return table
        kept = self._random("gaps").random((self.symbols, self.periods)) >= self.gaps
        kept[:, 0] = True  # No symbol vanishes altogether.
        return table.filter(np.repeat(kept.ravel(), times.shape[1]))


def _refuse_too_many(rows: int, noun: str) -> None:
    if rows > MOST_SIMULATED:
        raise InputError(
            f"{rows:,} simulated {noun} are over the limit of {MOST_SIMULATED:,}. "
            "Lower `periods` or `symbols`."
        )


def _persistent(random: np.random.Generator, shape: tuple[int, ...], memory: float) -> Floats:
    """Rows of a stationary AR(1) with unit variance, summed by doubling the lag, not bar by bar."""
    values = random.standard_normal(shape)
    values[:, 1:] *= np.sqrt(1 - memory**2)
    lag = 1
    while lag < shape[1] and memory**lag > 1e-12:
        values[:, lag:] += memory**lag * values[:, :-lag]
        lag *= 2
    return values
