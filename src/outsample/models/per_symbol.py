"""A model for each symbol, of any kind, that together act as one."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from outsample.core.arrays import Floats, Ints
from outsample.core.files import Files, files_of, write_files
from outsample.core.samples import Samples
from outsample.models.base import Fitted, Learner, Task
from outsample.models.storing import read_json, reading

Symbols = Mapping[str, range]
"""The rows of the bars that each symbol holds."""

FEATURE_TABLES = ("importance", "mda", "shap")


def rows_of(span: range, rows: Ints) -> Ints:
    """Those of the ascending `rows` that lie in `span`, without a copy."""
    first, stop = np.searchsorted(rows, np.array([span.start, span.stop], rows.dtype))
    return rows[first:stop]


def symbol_fitters(
    learner: Learner, train: Samples, tail: Ints, symbols: Symbols, seed: int
) -> dict[str, Callable[[], Fitted]]:
    """For each symbol that has training rows. It is seeded by its name, not by its place."""
    tasks = {}
    for symbol, span in symbols.items():
        if len(rows := rows_of(span, train.rows)):
            held = rows_of(span, tail)
            state = np.random.SeedSequence([seed, *symbol.encode()]).generate_state(1)
            validation = train.at(held) if len(held) else None
            tasks[symbol] = Task(train.at(rows), validation, int(state[0] >> 1))
    fit = learner.fitter([*tasks.values()], seed)
    return {symbol: partial(fit, task) for symbol, task in tasks.items()}


@dataclass(frozen=True)
class PerSymbol:
    symbols: Symbols
    models: dict[str, Fitted]
    """A symbol with no training rows has none."""

    @classmethod
    def fit(
        cls, learner: Learner, train: Samples, tail: Ints, symbols: Symbols, seed: int = 0
    ) -> Self:
        """`tail` has the validation rows."""
        fitters = symbol_fitters(learner, train, tail, symbols, seed)
        return cls(symbols, {symbol: fit() for symbol, fit in fitters.items()})

    @classmethod
    def load(
        cls, learner: Learner, folder: Path, symbols: Symbols, trust: Collection[str] = ()
    ) -> Self:
        """The saved models of those of `symbols` that have one, whatever bars they were of."""
        with reading(folder):
            stored = read_json(folder / "symbols.json")
            if not all(re.fullmatch(r"\d+-\w*", name) for name in stored.values()):
                raise ValueError("symbols.json names a folder that is not its own")
        known = [symbol for symbol in symbols if symbol in stored]
        return cls(symbols, {name: learner.load(folder / stored[name], trust) for name in known})

    @property
    def names(self) -> tuple[str, ...]:
        """Every symbol's model reads the same features."""
        return next((model.names for model in self.models.values()), ())

    def each(self, samples: Samples) -> Iterator[tuple[str, Fitted, Samples]]:
        """Each symbol that has a model and some of these ascending rows."""
        for symbol, model in self.models.items():
            if len(rows := rows_of(self.symbols[symbol], samples.rows)):
                yield symbol, model, samples.at(rows)

    def forecast(self, samples: Samples) -> Floats:
        """NaN for the rows of a symbol that has no model."""
        order = np.argsort(samples.rows, kind="stable")
        ordered, outputs = samples.rows[order], np.full(len(samples), np.nan)
        for number, (_, model, own) in enumerate(self.each(samples.at(ordered))):
            first, answers = np.searchsorted(ordered, own.rows[0]), model.forecast(own)
            if not number:
                outputs = np.full((len(samples), *answers.shape[1:]), np.nan)
            outputs[order[first : first + len(own)]] = answers
        return outputs

    def tables(self) -> dict[str, pl.DataFrame]:
        return merge_tables({symbol: model.tables() for symbol, model in self.models.items()})

    def save(self, folder: Path) -> None:
        each = {symbol: files_of(model.save) for symbol, model in self.models.items()}
        write_files(merge_files(each), folder)


def merge_files(of_symbols: Mapping[str, Files]) -> Files:
    """`symbols.json` names each symbol's folder. The number keeps like names apart."""
    folders = {
        symbol: f"{number}-{re.sub(r'[^A-Za-z0-9]', '_', symbol)[:40]}"
        for number, symbol in enumerate(of_symbols, 1)
    }
    return {"symbols.json": json.dumps(folders, indent=2).encode()} | {
        f"{folders[symbol]}/{name}": content
        for symbol, files in of_symbols.items()
        for name, content in files.items()
    }


def merge_tables(of_symbols: dict[str, dict[str, pl.DataFrame]]) -> dict[str, pl.DataFrame]:
    """With a `symbol` column. An importance is the mean, beside its `<name>_by_symbol`."""
    parts = defaultdict(list)
    for symbol, own in of_symbols.items():
        for name, table in own.items():
            parts[name].append(table.select(pl.lit(symbol).alias("symbol"), pl.exclude("symbol")))
    tables = {name: pl.concat(each) for name, each in parts.items()}
    for name in FEATURE_TABLES:
        if name in tables:
            tables[f"{name}_by_symbol"] = table = tables[name]
            by_feature = table.group_by("feature", maintain_order=True)
            tables[name] = by_feature.agg(pl.col("importance").mean())
    return tables
