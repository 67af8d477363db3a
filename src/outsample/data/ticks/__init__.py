"""Files of trades become bars, in flat memory."""

from outsample.data.ticks.columns import TRADE_COLUMNS, holds_trades
from outsample.data.ticks.reading import read_trades
from outsample.data.ticks.sizes import BarSize, is_event_size

__all__ = ["TRADE_COLUMNS", "BarSize", "holds_trades", "is_event_size", "read_trades"]
