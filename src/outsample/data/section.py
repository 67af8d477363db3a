"""A study's `data` section."""

import re
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import polars as pl
from pydantic import Field, NonNegativeInt, model_validator

from outsample.core.errors import InputError
from outsample.core.step import StudyPath
from outsample.data.market import Market
from outsample.data.options import Reading
from outsample.data.origin import Origin
from outsample.data.outside import Outside, join
from outsample.data.reader import read_frame, read_paths, read_simulated
from outsample.data.simulated import Simulated
from outsample.data.sources import Binance, Bitmex, Ccxt, Fred, Progress, Yahoo

Source = Annotated[Simulated | Bitmex | Binance | Ccxt | Yahoo | Fred, Field(discriminator="kind")]

# A series is downloaded from this long before the first bar, which needs a value published by then.
HEAD_START = timedelta(days=366)


class Series(Outside):
    """An outside series, from a file or a download."""

    def found_in(self, folder: Path | None) -> Self:
        """With a file in place of the download. `GC=F` may be `gc_f.csv`."""
        if folder is None or self.source is None:
            return self
        symbol = self.symbol or ",".join(self.source.symbols)
        files = (file for file in sorted(folder.rglob("*")) if file.is_file())
        named = [file for file in files if _plain(symbol) in map(_plain, _stems(file))]
        if len(named) != 1:
            found = " and ".join(map(str, named[:2])) or "none"
            raise InputError(
                f"data.series_folder: the series {symbol} needs one file named after it in "
                f"{folder}, but there is {found}. Name one so, or give that series a `path`."
            )
        update = {"path": named[0], "source": None, "symbol": None, "name": self.name or symbol}
        return self.model_copy(update=update)

    def load(self, bars: pl.DataFrame, progress: Progress | None) -> pl.DataFrame:
        source = self.source
        if source is not None:
            first, last = bars.select(pl.col("time").min(), pl.col("end").max()).row(0)
            early = HEAD_START if source.kind == "fred" else timedelta(days=14)
            span = {"start": (first - early).date(), "end": last.date()}
            source = source.model_copy(update={k: getattr(source, k) or span[k] for k in span})
        options = self.model_dump(include={"path", "symbol", "timezone", "calendar", "stamp"})
        return _OutsideData(source=source, **options).load(progress=progress).bars


def _stems(file: Path) -> tuple[str, str]:
    return file.stem, Path(file.stem).stem


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


class Data(Reading):
    """Where the bars come from, and how to read them."""

    path: StudyPath | None = None
    """A file of bars or trades, a glob or a folder."""
    source: Source | None = None
    """A download or a simulated market, in place of `path`."""
    series: tuple[Series, ...] = ()
    """Other series, joined to the bars as of when they were published."""
    series_folder: StudyPath | None = None
    """In place of its download, read each series from a file named after it below this folder."""
    fill: NonNegativeInt = 0
    """For features only, carry the close over up to this many empty periods in a session."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.path and self.source:
            raise ValueError("give `path` or `source`, not both.")
        return self

    def load(self, frame: Any = None, *, progress: Progress | None = None) -> Market:
        """Read the path or source, or a Polars or pandas `frame` in its place."""
        market = read_frame(frame, self) if frame is not None else self._read(progress)
        if not self.series:
            return market
        origin = Origin("data.series", list(market.notes))
        each = (series.found_in(self.series_folder) for series in self.series)
        loaded = [(series, series.load(market.bars, progress)) for series in each]
        whole_days = self.calendar in ("24/7", "24/5") or isinstance(self.source, Simulated)
        bars = join(market.bars, loaded, origin, whole_days=whole_days)
        return replace(market, bars=bars, notes=tuple(origin.notes))

    def _read(self, progress: Progress | None) -> Market:
        if self.path:
            return read_paths([self.path], self)
        if isinstance(self.source, Simulated):
            return read_simulated(self.source, self)
        if self.source is None:
            raise InputError("data: there is nothing to read. Give `path` or `source`.")
        # Either of the two may state these. The source's choose the files, and ours the rows.
        shared = ("symbol", "start", "end")
        source = self.source.model_copy(
            update={key: getattr(self.source, key) or getattr(self, key) for key in shared}
        )
        rows = {key: getattr(self, key) or getattr(source, key) for key in shared}
        if rows["symbol"] == source.symbol:
            rows["symbol"] = source.symbols
        return read_paths(source.fetch(progress), self.model_copy(update=rows))


class _OutsideData(Data):
    """An outside series, whose doubtful stamps are read so that it is known later."""

    outside: ClassVar[bool] = True
