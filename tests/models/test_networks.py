"""What the networks learn."""

import json
from dataclasses import replace

import numpy as np
import pytest
from markets import simulated
from networks import KINDS, as_classes, correlation, of_prices, parts, planted, small
from scipy.stats import norm

from outsample.core.prices import PricePath
from outsample.core.samples import Samples
from outsample.models import LSTM, AttentionLSTM, SequenceLSTM

pytest.importorskip("torch")


def market(edge):
    """Daily bars whose `signal` column foretells the next return, beside a column that does not."""
    bars = simulated(6000, edge=edge)
    closes = bars["close"].to_numpy()
    table = np.column_stack([bars["signal"], bars["volume"].log()]).astype(np.float32)
    labels = np.append(closes[1:] / closes[:-1] - 1, np.nan)
    return Samples(np.arange(5999), ("signal", "volume"), table, labels, prices=PricePath(closes))


def rmse(forecast, labels):
    return np.sqrt(np.mean((forecast - labels) ** 2))


@pytest.mark.parametrize("kind", KINDS)
def test_the_defaults_recover_most_of_a_planted_signal(kind):
    train, validation, test = parts(market(edge=5))
    forecast, signal = kind().fit(train, validation).forecast(test), test.features[:, 0]
    best = correlation(signal, test.labels)
    assert best > 0.3
    assert correlation(forecast, test.labels) > 0.85 * best
    # A correlation would not notice forecasts of the wrong size.
    assert 0.7 < np.polyfit(forecast, test.labels, 1)[0] < 1.4


@pytest.mark.parametrize("kind", KINDS)
def test_the_defaults_find_nothing_in_noise(kind):
    train, validation, test = parts(market(edge=0))
    forecast = kind().fit(train, validation).forecast(test)
    assert abs(correlation(forecast, test.labels)) < 3 / np.sqrt(len(test))
    assert forecast.std() < 0.1 * test.labels.std()
    assert rmse(forecast, test.labels) == pytest.approx(test.labels.std(), rel=0.01)


def sine(bars=4000):
    return 100 + 5 * np.sin(2 * np.pi * np.arange(bars) / 50)


def test_the_defaults_continue_a_sine_wave_for_1000_steps():
    train, validation, test = parts(of_prices(sine()))
    path = SequenceLSTM(generate=1000).fit(train, validation).tables_of(test)["generated"]
    assert path["step"].to_list() == list(range(1, 1001))
    assert set(path["row"]) == {test.rows[0]}
    made, actual = path["generated"].to_numpy(), sine()[test.rows[0] + 1 :][:1000]
    assert rmse(made[:50], actual[:50]) < 0.25
    assert correlation(made, actual) > 0.9
    assert np.ptp(made[-50:]) == pytest.approx(10, rel=0.1)


@pytest.mark.parametrize("kind", KINDS)
def test_each_step_ahead_is_a_change_from_the_deciding_close(kind):
    closes = sine(1000)
    level_and_move = np.column_stack([closes, np.diff(closes, prepend=np.nan)])
    train, validation, test = parts(of_prices(closes, 5, np.float32(level_and_move)))
    forecast = small(kind, steps=150, learning_rate=0.02).fit(train, validation).forecast(test)
    assert forecast.shape == (len(test), 5, 1)
    for step in range(1, 6):
        actual = closes[test.rows + step] / closes[test.rows] - 1
        assert rmse(forecast[:, step - 1, 0], actual) < 0.2 * actual.std()


@pytest.mark.parametrize(
    ("score", "lag"),
    [
        ("bilinear", 7),
        ("bilinear", 13),
        ("dense", 7),
        ("additive", 7),
        ("dot", 7),
        ("scaled_dot", 7),
    ],
)
def test_attention_peaks_at_a_planted_lag(score, lag):
    train, validation, test = parts(planted(3000, lag=lag))
    fitted = AttentionLSTM(score=score, epochs=10).fit(train, validation)
    attention = fitted.tables_of(test)["attention"]
    assert attention["lag"].to_list() == list(range(20))
    assert attention["weight"].sum() == pytest.approx(1, abs=1e-4)
    assert attention["weight"].arg_max() == lag
    assert correlation(fitted.forecast(test), test.labels) > 0.6  # of 0.71 at best


@pytest.mark.parametrize("kind", KINDS)
def test_probabilities_are_near_the_true_ones(kind):
    train, validation, test = parts(as_classes(planted(4000)))
    forecast = (
        small(kind, steps=200, batch=64, learning_rate=0.01).fit(train, validation).forecast(test)
    )
    assert forecast.shape == (len(test), 2)
    np.testing.assert_allclose(forecast.sum(axis=1), 1)
    assert np.abs(forecast[:, 1] - norm.cdf(test.features[:, 0])).mean() < 0.06


def test_three_classes_come_from_down_to_up():
    samples = planted(2000)
    signal = samples.all_features[:, 0]
    labels = np.sign(signal) * (np.abs(signal) > 0.5)
    train, validation, test = parts(replace(samples, all_labels=labels, classes=(-1, 0, 1)))
    forecast = small(steps=200, learning_rate=0.02).fit(train, validation).forecast(test)
    assert np.mean(forecast.argmax(axis=1) - 1 == test.labels) > 0.9


def test_an_untrained_network_gives_the_naive_forecast():
    amounts = planted()
    amounts = replace(amounts, all_labels=amounts.all_labels + 1)
    untrained, classes = small(steps=1, learning_rate=1e-12), as_classes(amounts)
    mean, share = amounts.labels.mean(), classes.labels.mean()
    np.testing.assert_allclose(untrained.fit(amounts).forecast(amounts), mean, rtol=1e-5)
    np.testing.assert_allclose(untrained.fit(classes).forecast(classes)[:, 1], share, atol=0.005)


@pytest.mark.parametrize("kind", [LSTM, AttentionLSTM])
def test_quantiles_hold_their_share_and_follow_the_spread(kind):
    samples = planted(10_000, slope=0)
    centre, spread = samples.all_features[:, 0], np.exp(samples.all_features[:, 1] / 2)
    labels = centre + spread * samples.all_labels
    train, validation, test = parts(replace(samples, all_labels=labels))
    model = small(kind, quantiles=(0.9, 0.1), window=2, batch=128, steps=300, learning_rate=0.01)
    assert model.levels == (0.1, 0.5, 0.9)
    forecast = model.fit(train, validation).forecast(test)
    assert forecast.shape == (len(test), 1, 4)
    point, quantiles = forecast[:, 0, 0], forecast[:, 0, 1:]
    np.testing.assert_array_equal(point, quantiles[:, 1])
    assert (np.diff(quantiles) > 0).all()
    below = (test.labels[:, None] < quantiles).mean(axis=0)
    np.testing.assert_allclose(below, model.levels, atol=0.03)
    assert correlation(point, centre[test.rows]) > 0.95
    assert correlation(quantiles[:, 2] - quantiles[:, 0], spread[test.rows]) > 0.9


def test_the_validation_rows_widen_a_band_that_is_too_narrow():
    samples = planted(4000, slope=0)
    louder = samples.all_labels * np.where(samples.rows < 2400, 1, 3)
    train, validation, test = parts(replace(samples, all_labels=louder))

    def covered(held_out):
        band = small(quantiles=(0.1, 0.9)).fit(train, held_out).forecast(test)[:, 0]
        return np.mean((band[:, 1] < test.labels) & (test.labels < band[:, 3]))

    assert covered(None) < 0.4
    assert covered(validation) == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize("kind", KINDS)
def test_weights_decide_between_rows_that_disagree(kind):
    samples = planted(2000)
    heavy = samples.rows % 2 == 0
    labels, weights = np.where(heavy, 1, -1) * samples.all_labels, np.where(heavy, 1.9, 0.1)
    samples = replace(samples, all_labels=labels, all_weights=weights)
    forecast = small(kind, steps=100, learning_rate=0.02).fit(samples).forecast(samples)
    assert np.polyfit(samples.features[:, 0], forecast, 1)[0] == pytest.approx(0.9, abs=0.25)


@pytest.mark.parametrize("kind", KINDS)
def test_units_do_not_matter(kind):
    samples = planted()
    table, labels = samples.all_features * 1000 + 5000, samples.all_labels / 1e4
    other = replace(samples, all_features=table, all_labels=labels)
    expected = small(kind).fit(samples).forecast(samples)
    np.testing.assert_allclose(small(kind).fit(other).forecast(other) * 1e4, expected, atol=1e-4)


def test_a_fit_is_stored_as_plain_data(tmp_path):
    from safetensors.numpy import load_file

    small(seeds=2).fit(planted()).save(tmp_path)
    assert json.loads((tmp_path / "network.json").read_text())["names"] == ["x0", "x1"]
    weights = load_file(tmp_path / "network.safetensors")
    assert {name.split(".")[0] for name in weights} == {"0", "1"}
