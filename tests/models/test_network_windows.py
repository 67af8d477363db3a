"""What a network reads: its own symbol's past, its training rows' labels, and a batch at a time."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from networks import KINDS, as_classes, of_prices, parts, planted, small

from outsample import InputError
from outsample.core.prices import PricePath
from outsample.models import LSTM, AttentionLSTM, SequenceLSTM

torch = pytest.importorskip("torch")


def with_other_bars(samples, rows):
    """Other features and closes at these rows."""
    table, closes = samples.all_features.copy(), samples.prices.close.copy()
    table[rows] += 3
    closes[rows] *= 1.05
    return replace(samples, all_features=table, prices=PricePath(closes))


def with_other_labels(samples, rows):
    labels = samples.all_labels.copy()
    labels[rows] = 1 - labels[rows]
    return replace(samples, all_labels=labels)


def moved(fitted, samples, changed):
    """The rows whose forecast changes with these bars."""
    after = fitted.forecast(with_other_bars(samples, changed))
    return samples.rows[fitted.forecast(samples) != after].tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_a_bar_is_read_by_the_windows_that_hold_it_and_no_others(kind):
    samples = planted()
    # A close is also where the next bar's move starts.
    reach = 7 if kind is SequenceLSTM else 6
    assert moved(small(kind).fit(samples), samples, 200) == list(range(200, 200 + reach))


@pytest.mark.parametrize("kind", KINDS)
def test_no_window_reaches_into_another_symbol(kind):
    samples = replace(planted(), firsts=np.array([0, 200, 203]))
    fitted = small(kind).fit(samples)
    assert moved(fitted, samples, 199) == [199]
    assert moved(fitted, samples, 201) == [201, 202]
    assert moved(fitted, samples, 399) == [399]  # An index below zero would wrap round to it.


@pytest.mark.parametrize("kind", KINDS)
def test_a_fit_reads_nothing_of_a_symbol_that_it_does_not_train_on(kind):
    samples = replace(planted(), firsts=np.array([0, 200]))
    other = with_other_labels(with_other_bars(samples, slice(200)), slice(200))
    second = samples.rows[200:]
    one, two = (small(kind).fit(own.at(second)).forecast(samples) for own in (samples, other))
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize("kind", KINDS)
def test_a_forecast_does_not_depend_on_the_rows_asked_for_with_it(kind):
    samples = planted(4000)  # more than one batch of forecasts
    fitted, some = small(kind, dropout=0.5).fit(samples), np.array([0, 3, 50, 52, 2900, 3999])
    alone = fitted.forecast(samples.at(some))
    np.testing.assert_allclose(alone, fitted.forecast(samples)[some], atol=1e-6)


@pytest.mark.parametrize("labelled", [lambda same: same, as_classes], ids=["amounts", "classes"])
@pytest.mark.parametrize("kind", KINDS)
def test_only_the_training_rows_labels_are_learnt(kind, labelled):
    """As in a k-fold split, the windows of later training rows hold purged and test rows."""
    samples, rows, tail = labelled(planted()), np.r_[10:100, 150:300], np.arange(305, 350)
    model = small(kind, window=20, steps=16, check_every=16)  # One check leaves nothing to choose.

    def learnt(changed):
        own = with_other_labels(samples, changed)
        return model.fit(own.at(rows), own.at(tail)).forecast(samples)

    np.testing.assert_array_equal(learnt(np.setdiff1d(samples.rows, rows)), learnt([]))
    assert (learnt([150]) != learnt([])).any()


@pytest.mark.parametrize("kind", KINDS)
def test_a_fit_reads_no_bar_after_its_last_training_row(kind):
    samples = planted()
    one, two = (
        small(kind).fit(own.at(np.arange(300))).forecast(samples)
        for own in (samples, with_other_bars(samples, slice(300, None)))
    )
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize(
    "model",
    [small(LSTM), small(SequenceLSTM), small(SequenceLSTM, sampling="even")],
    ids=["lstm", "sequence", "sampled"],
)
def test_a_fit_of_prices_reads_no_bar_after_its_last_label(model):
    bars = planted()
    samples = of_prices(bars.prices.close, 3, bars.all_features)

    def learnt(first_changed):
        other = with_other_bars(bars, slice(first_changed, None))
        train = of_prices(other.prices.close, 3, other.all_features).at(np.arange(300))
        return model.fit(train).forecast(samples)

    np.testing.assert_array_equal(learnt(303), learnt(400))
    assert (learnt(300) != learnt(400)).any()


def test_a_generated_path_reads_no_later_bar():
    bars = planted()
    train, _, test = parts(of_prices(bars.prices.close, 1, bars.all_features))
    fitted = small(SequenceLSTM, generate=30).fit(train)
    other = with_other_bars(bars, slice(test.rows[0] + 1, None))
    later = of_prices(other.prices.close, 1, other.all_features).at(test.rows)
    assert fitted.tables_of(later)["generated"].equals(fitted.tables_of(test)["generated"])


def test_a_gap_takes_the_training_mean():
    samples = planted()
    fitted, table = small().fit(samples), samples.all_features.copy()
    table[200, 0] = np.nan
    with_gap = fitted.forecast(replace(samples, all_features=table))
    table[200, 0] = samples.features[:, 0].mean()
    filled = fitted.forecast(replace(samples, all_features=table))
    np.testing.assert_allclose(with_gap, filled, atol=1e-6)


def peak_bytes(work):
    """The most that NumPy held at once, plus the most that PyTorch did."""
    tracemalloc.start()
    work()
    arrays = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        work()
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    events.sort(key=lambda event: event.start_ns())
    return arrays + np.cumsum([event.nbytes() for event in events]).max()


@pytest.mark.parametrize("kind", KINDS)
def test_memory_follows_the_batch_and_not_rows_times_window(kind):
    model = small(kind, window=250, hidden=2, steps=2)

    def peak(rows):
        samples = planted(rows)

        def work():
            fitted = model.fit(samples, samples.at(samples.rows[-100:]))
            fitted.forecast(samples)
            fitted.tables_of(samples)

        return peak_bytes(work)

    few, many = peak(500), peak(5500)
    assert (many - few) / 5000 < 250  # A float32 for each bar of a window would be 1,000.


def test_a_batch_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match="batch x window x hidden x layers is 2,560,000,000"):
        AttentionLSTM(window=10_000, hidden=2000)


def test_a_model_that_reads_prices_asks_for_them():
    with pytest.raises(InputError, match="reads prices"):
        small(SequenceLSTM).fit(replace(planted(), prices=None))
