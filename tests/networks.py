"""Samples for the networks' tests, and a view of what PyTorch is asked to do."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from outsample.core.prices import PricePath
from outsample.core.samples import Samples
from outsample.models import LSTM, AttentionLSTM, SequenceLSTM

KINDS = [LSTM, AttentionLSTM, SequenceLSTM]


def small(kind=LSTM, **options):
    return kind(**{"window": 6, "hidden": 8, "batch": 32, "steps": 10, "device": "cpu"} | options)


def planted(rows=400, slope=1.0, lag=0, seed=0, features=2):
    """Each label is noise, plus `slope` times the first feature of `lag` bars before."""
    random = np.random.default_rng(seed)
    table = random.standard_normal((rows, features), np.float32)
    labels = slope * np.roll(table[:, 0], lag) + random.standard_normal(rows)
    closes = 100 * np.exp(random.normal(0, 0.01, rows).cumsum())
    names = tuple(f"x{number}" for number in range(features))
    return Samples(np.arange(rows), names, table, labels, prices=PricePath(closes))


def as_classes(samples):
    return replace(samples, all_labels=(samples.all_labels > 0).astype(float), classes=(0, 1))


def of_prices(closes, steps=1, features=None):
    """The `price` label of these closes. The last `steps` bars have none, and are no rows."""
    table = np.empty((len(closes), 0), np.float32) if features is None else features
    labels = np.append(closes[steps:] / closes[:-steps] - 1, np.full(steps, np.nan))
    names = tuple(f"x{number}" for number in range(table.shape[1]))
    rows = np.arange(len(closes) - steps)
    return Samples(rows, names, table, labels, prices=PricePath(closes, closes, steps))


def parts(samples, gap=5):
    """Training, validation and test rows: 60%, 15% and 25%, less a gap before the last two."""
    rows, first, second = samples.rows, len(samples) * 60 // 100, len(samples) * 75 // 100
    cuts = rows[: first - gap], rows[first : second - gap], rows[second:]
    return [samples.at(cut) for cut in cuts]


def correlation(one, other):
    return np.corrcoef(one, other)[0, 1]


@contextmanager
def after_each_layer(watch):
    """Call `watch(layer, arguments)` whenever any PyTorch module has run."""
    from torch.nn.modules.module import register_module_forward_hook

    def hook(layer, arguments, _):
        watch(layer, arguments)

    with register_module_forward_hook(hook):
        yield
