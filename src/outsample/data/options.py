"""The options that say how to read a file."""

from typing import ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from outsample.core.durations import parse_duration
from outsample.core.errors import suggest
from outsample.core.step import Step
from outsample.data.moments import Moment, instant, stop
from outsample.data.names import ALIASES
from outsample.data.sessions import CalendarOption, Zone, stated
from outsample.data.ticks import TRADE_COLUMNS, BarSize, is_event_size


class Span(Step):
    """A stretch of time, in UTC."""

    start: Moment
    """Its first date or time."""
    end: Moment
    """Its last date, included, or the time at which it is over."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if instant(self.start) >= stop(self.end):
            raise ValueError(f"`start` ({self.start}) is not before `end` ({self.end}). Swap them.")
        return self


class Reading(Step):
    """None is needed unless the file is ambiguous."""

    outside: ClassVar[bool] = False

    every: BarSize | None = None
    """The bars' size: `10m`, `1h`, `1d`, `1w`, or from trades `500 ticks` or `1e6 dollars`."""
    symbol: str | tuple[str, ...] | None = None
    """The symbols to keep, or a name for data that has none."""
    start: Moment | None = None
    """Keep bars that start at or after this date or time, in UTC."""
    end: Moment | None = None
    """Keep bars up to and including this date, or known by this time, in UTC."""
    skip: tuple[Span, ...] = ()
    """Leave out the bars that start in these spans, each with a `start` and an `end`, in UTC."""
    weights: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    """Each symbol's weight in the basket. The data's own if not set, or else equal."""
    timezone: Zone | None = None
    """The zone of times that name none, such as `America/New_York`. The calendar's, or UTC."""
    calendar: CalendarOption | None = None
    """`24/7`, an exchange such as `XNYS`, or stated hours. Inferred if not set."""
    stamp: Literal["open", "close"] | None = None
    """Which end of a bar its time marks. Inferred if not set."""
    columns: dict[str, str] = Field(default_factory=dict)
    """Our name for a column, and the file's, where the usual names do not find it."""
    dayfirst: bool | None = None
    """Whether 1/2/2024 is in February. Needed only if the file fits both orders."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Needed only if every number fits both, as 1,234 does."""
    inverse: bool | None = None
    """Whether sizes are in the quote currency, as on XBTUSD. Inferred if not set."""

    @field_validator("columns")
    @classmethod
    def _our_columns(cls, columns: dict[str, str]) -> dict[str, str]:
        ours = dict.fromkeys([*ALIASES, *TRADE_COLUMNS])
        for name in columns:
            if name not in ours:
                raise ValueError(f"'{name}' is no column of bars or trades. {suggest(name, ours)}")
        return columns

    @model_validator(mode="after")
    def _dates_in_order(self) -> Self:
        if self.start and self.end and instant(self.start).date() > instant(self.end).date():
            raise ValueError(f"`start` ({self.start}) is after `end` ({self.end}). Swap them.")
        return self

    @property
    def symbols(self) -> tuple[str, ...]:
        return (self.symbol,) if isinstance(self.symbol, str) else self.symbol or ()

    @property
    def zone(self) -> str | None:
        """The zone of times that name none: as given, or else that of the stated market."""
        local = self.calendar not in (None, "24/7", "24/5")
        return self.timezone or (
            stated(self.calendar).timezone if self.calendar and local else None
        )

    @property
    def length(self) -> int | None:
        """`every` in microseconds, if it is a length of time."""
        return parse_duration(self.every) if self.every and not is_event_size(self.every) else None
