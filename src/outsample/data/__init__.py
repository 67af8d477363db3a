"""Files, downloads, frames and simulated markets become checked bars."""

from outsample.data.filling import carry_forward
from outsample.data.frames import as_bars, read_bars
from outsample.data.market import Market
from outsample.data.section import Data, Series, Source
from outsample.data.simulated import Simulated
from outsample.data.writing import write_bars, write_csv

__all__ = [
    "Data",
    "Market",
    "Series",
    "Simulated",
    "Source",
    "as_bars",
    "carry_forward",
    "read_bars",
    "write_bars",
    "write_csv",
]
