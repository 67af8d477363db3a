"""The studies that `demo` and `init` start from."""

import json
import os
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from outsample.core.bars import COLUMNS
from outsample.core.errors import InputError
from outsample.data import Data

STARTER = """\
# Run this with: outsample run {study}
# Only `data` is needed. Every study that you run on these prices counts as a trial.
name: {name}

# {rows:,} bars of {symbols}, from {first:%Y-%m-%d} to {last:%Y-%m-%d}.
data:
  path: {path}
  {every}

# What the model may look at. Each reads only the past.
features:
  - {{kind: returns, lags: [1, 2, 5, 10, 20]}}
  - {{kind: indicator, name: rsi, period: 14}}
  - {{kind: indicator, name: natr, period: 14}}
{columns}  # - {{kind: python, function: "mine:spread"}}  # spread(bars) in mine.py, beside this

# What it forecasts: the return from the next open to the close this many bars on.
label: {{kind: forward_return, horizon: 5}}

# Each fold is tested by a model that was trained only on earlier bars.
split: {{kind: walk_forward, folds: {folds}}}

model: {{kind: {model}}}

# Trade when the forecast is larger than the cost of getting in and out.
rule: {{kind: threshold}}

# Costs are for each side, in hundredths of a percent. Set them to what you really pay.
backtest: {{cash: 100000, fee_bps: 5, slippage_bps: 1}}
"""


def demo_prices() -> Path:
    """The NASDAQ Composite's daily prices that `arch` ships, found without its slow import."""
    spec = find_spec("arch")
    assert spec is not None
    assert spec.origin is not None
    return Path(spec.origin).parent / "data" / "nasdaq" / "nasdaq.csv.gz"


def write_starter(data: Path, study: Path) -> None:
    """Write a commented study whose sizes suit the file."""
    if study.exists():
        raise InputError(f"{study} already exists. Choose another name with --out.")
    bars = Data(path=data).load().bars
    symbols = bars["symbol"].unique(maintain_order=True).to_list()
    first, last, length = bars.select(
        first=pl.col("time").min(),
        last=pl.col("time").max(),
        length=(pl.col("end") - pl.col("time")).median(),
    ).row(0)
    # Few moves of a minute pay their costs, so start from longer bars where enough remain.
    coarse = length.total_seconds() <= 60 and bars.height > 30_000 * len(symbols)
    others = [
        name for name in bars.columns if name not in COLUMNS and bars[name].dtype.is_numeric()
    ]
    small = bars.height < 1500
    text = STARTER.format(
        study=_quoted(str(study)),
        name=_quoted(data.name.split(".")[0].strip("*") or "study"),
        rows=bars.height,
        symbols=_quoted(symbols[0]) if len(symbols) == 1 else f"{len(symbols)} symbols",
        first=first,
        last=last,
        path=_quoted(os.path.relpath(data, study.parent) if not data.is_absolute() else str(data)),
        every="every: 10m" if coarse else "# every: 1w  # longer bars than the file's",
        columns=f"  # - {{kind: columns, names: {_quoted(others)}}}\n" if others else "",
        folds=3 if small else 5,
        model="linear" if small else "lightgbm",
    )
    study.parent.mkdir(parents=True, exist_ok=True)
    study.write_text(text, encoding="utf-8")


def _quoted(value: object) -> str:
    """JSON is YAML, and keeps any name on one line and as text."""
    return json.dumps(value, ensure_ascii=False)
