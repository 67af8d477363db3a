"""What all transforms share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from pydantic import Field

from outsample.core.arrays import Floats, Ints
from outsample.core.columns import looks_ahead
from outsample.core.errors import InputError, suggest
from outsample.core.samples import Samples
from outsample.core.step import Step

COLUMNS_AT_ONCE = 32  # so that the working arrays of a wide table stay small
ONE_SYMBOL = np.zeros(1, np.int64)


class Change(Step):
    """A fitted transform. It is plain data, so that it can be stored as JSON."""

    names: tuple[str, ...]
    """The features that it changes."""

    @property
    def history(self) -> int:
        """The bars that one value reads, its own among them."""
        return 1

    def tables(self) -> dict[str, pl.DataFrame]:
        return {}

    def apply(self, samples: Samples) -> Samples:
        """Every bar is changed, whichever `rows` the samples have."""
        _refuse_unknown(self.names, samples)
        own, shared = samples.all_features.shape[1], samples.shared
        firsts = ONE_SYMBOL if samples.firsts is None else samples.firsts
        features = self._in_table(samples.all_features, samples.all_names[:own], firsts)
        if shared is not None:
            shared = self._in_table(shared, samples.all_names[own:], ONE_SYMBOL)
        return replace(samples, all_features=features, shared=shared)

    def _in_table(self, table: Floats, names: Sequence[str], firsts: Ints) -> Floats:
        wanted = set(self.names)
        places = [place for place, name in enumerate(names) if name in wanted]
        changed = table.copy() if places else table
        for first in range(0, len(places), COLUMNS_AT_ONCE):
            some = places[first : first + COLUMNS_AT_ONCE]
            with np.errstate(over="ignore", invalid="ignore"):
                values = self._changed(table.take(some, axis=1), [names[n] for n in some], firsts)
                values = values.astype(table.dtype, copy=False)
            values[np.isinf(values)] = np.nan  # too large for float32
            changed[:, some] = values
        return changed

    @abstractmethod
    def _changed(self, table: Floats, names: Sequence[str], firsts: Ints) -> Floats: ...


class BaseTransform(Step):
    names: tuple[str, ...] | None = Field(None, min_length=1)
    """The features to change, if not all."""

    @abstractmethod
    def fit(self, train: Samples) -> Change: ...

    def _chosen(self, train: Samples) -> tuple[str, ...]:
        _refuse_unknown(self.names or (), train)
        return tuple(name for name in train.names if self.names is None or name in self.names)


class TrailingTransform(BaseTransform):
    """It reads earlier bars, which would blur a value that is known in advance."""

    def _chosen(self, train: Samples) -> tuple[str, ...]:
        if named := next((name for name in self.names or () if looks_ahead(name)[1]), None):
            raise InputError(
                f"transforms: '{named}' is known in advance, and only 'min_max' changes such "
                "features. Remove it from `names`."
            )
        return tuple(name for name in super()._chosen(train) if not looks_ahead(name)[1])


def training_values(train: Samples, name: str) -> Floats:
    """One feature's values in time order, without gaps. A shared one has each moment once."""
    column = train.all_names.index(name) - train.all_features.shape[1]
    if train.shared is not None and train.clock is not None and column >= 0:
        values = train.shared[np.flatnonzero(np.bincount(train.clock[train.rows])), column]
    else:
        values = train.feature(name)[train.rows]
    return np.asarray(values[~np.isnan(values)])


def _refuse_unknown(names: Sequence[str], samples: Samples) -> None:
    if unknown := set(names).difference(samples.all_names):
        name = min(unknown)
        raise InputError(
            f"transforms: there is no feature '{name}'. {suggest(name, samples.all_names)}"
        )
