"""Rules that turn forecasts into positions, and the backtest that trades them with costs."""

from typing import Annotated

from pydantic import Field

from outsample.trading.backtest import Backtest
from outsample.trading.clock import periods_per_year
from outsample.trading.orders import Orders
from outsample.trading.outcome import Outcome
from outsample.trading.rank import Rank
from outsample.trading.rules import Periodic, Position, Quantile, Threshold
from outsample.trading.streak import Streak

Rule = Annotated[
    Threshold | Quantile | Position | Periodic | Rank | Streak, Field(discriminator="kind")
]

__all__ = [
    "Backtest",
    "Orders",
    "Outcome",
    "Periodic",
    "Position",
    "Quantile",
    "Rank",
    "Rule",
    "Streak",
    "Threshold",
    "periods_per_year",
]
