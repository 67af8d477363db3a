"""Files, frames and simulated markets become checked bars."""

from outsample.data.section import Data, Market, Source, as_bars, read_bars
from outsample.data.simulated import Simulated
from outsample.data.writing import write_bars, write_csv

__all__ = [
    "Data",
    "Market",
    "Simulated",
    "Source",
    "as_bars",
    "read_bars",
    "write_bars",
    "write_csv",
]
