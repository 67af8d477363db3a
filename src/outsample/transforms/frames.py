"""Transforms on a frame of features, outside a study."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from outsample.core.bars import symbol_edges
from outsample.core.errors import InputError
from outsample.core.samples import Samples
from outsample.transforms.base import BaseTransform
from outsample.transforms.fitted import fit_transforms


def transform_features(
    steps: Iterable[BaseTransform], features: Any, train: Any, symbols: Any = None
) -> pl.DataFrame:
    """All rows of a Polars or pandas frame, changed as the steps learn from the rows `train`.

    Rows are in the bars' order. `symbols` has each row's, where there are several.
    """
    frame = pl.DataFrame(features).cast(pl.Float32)
    owners = pl.DataFrame({"symbol": np.zeros(frame.height) if symbols is None else symbols})
    firsts = symbol_edges(owners)[:-1]
    if owners.height != frame.height or len(firsts) != owners.n_unique():
        raise InputError("`symbols` needs one entry for each row, with a symbol's rows together.")
    rows, no_labels = np.unique(np.arange(frame.height)[train]), np.full(frame.height, np.nan)
    if not len(rows):
        raise InputError("`train` has no rows to learn from. Give their numbers, or a slice.")
    samples = Samples(rows, tuple(frame.columns), frame.to_numpy(), no_labels, firsts=firsts)
    table = fit_transforms(steps, samples)[1].all_features
    return pl.DataFrame(table, frame.columns, orient="row").fill_nan(None)
