"""A study's quantiles, scored beside those that its training labels simply had."""

from itertools import pairwise
from typing import Any

import numpy as np

from outsample.core.arrays import Floats, Ints
from outsample.core.bars import floats, symbol_edges
from outsample.core.samples import Samples
from outsample.evidence.quantiles import score_quantiles
from outsample.models.per_symbol import rows_of
from outsample.study.chain import Chain
from outsample.study.folds import Tested
from outsample.study.stated import of_price

FEWEST_OWN_LABELS = 20


def score_bands(chain: Chain) -> dict[str, list[dict[str, Any]]]:
    """Nothing, where there are no quantiles or no known labels."""
    if not (levels := chain.plan.quantiles):
        return {}
    label, model, naive = map(np.concatenate, zip(*map(_labelled, chain.folds), strict=True))
    return score_quantiles(label, model, naive, levels) if len(label) else {}


def _labelled(fold: Tested) -> tuple[Floats, Floats, Floats]:
    """The fold's own labels, which tuning may have chosen, and both sets of their quantiles."""
    problem, train = fold.fit.problem, fold.fit.train
    label = train.at(fold.rows).labels
    rows, known = problem.labelled(fold.rows), ~np.isnan(label)
    naive = _historical(train, rows, symbol_edges(problem.bars), problem.plan.quantiles)
    # A price's labels are changes from the close, and its errors are stated in its own units.
    unit = np.abs(floats(problem.bars["close"])[rows, None]) if of_price(problem.plan) else 1.0
    return (label[known, None] * unit)[:, 0], fold.outputs[known, -1, 1:] * unit, naive * unit


def _historical(train: Samples, rows: Ints, edges: Ints, levels: tuple[float, ...]) -> Floats:
    """Each symbol's own, or a model would win merely by knowing which symbols are calm."""
    each = np.tile(np.quantile(train.labels, levels), (len(edges) - 1, 1))
    for symbol, (first, stop) in enumerate(pairwise(edges)):
        if len(own := train.at(rows_of(range(first, stop), train.rows))) >= FEWEST_OWN_LABELS:
            each[symbol] = np.quantile(own.labels, levels)
    return each[edges.searchsorted(rows, side="right") - 1]
