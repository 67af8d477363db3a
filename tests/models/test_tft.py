from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from outsample import InputError
from outsample.core.prices import PricePath
from outsample.core.samples import Samples
from outsample.models import TFT
from outsample.transforms.windowed import rolling_centre_spread

torch = pytest.importorskip("torch")

from outsample.models.neural.fusion import Attention  # noqa: E402
from outsample.models.neural.heads import Quantiles  # noqa: E402
from outsample.models.neural.net import Shape  # noqa: E402
from outsample.models.neural.selection import Selection  # noqa: E402

LEVELS = np.array([0.05, 0.5, 0.95])
SMALL = {"window": 4, "hidden": 16, "learning_rate": 0.01, "device": "cpu"}


def samples_of(features, labels, names=None, **more):
    close = 100 * np.cumprod(1 + np.r_[0, labels[:-1]])
    names = names or tuple(f"x{n}" for n in range(features.shape[1]))
    more = {"prices": PricePath(close)} | more
    return Samples(np.arange(len(labels)), names, features.astype("f4"), labels, **more)


def parts(samples):
    return map(samples.at, np.split(samples.rows, [len(samples) * 6 // 10, len(samples) * 8 // 10]))


def pinball(labels, quantiles):
    errors = labels[:, None] - quantiles
    return np.maximum(LEVELS * errors, (LEVELS - 1) * errors).mean()


def test_it_recovers_known_quantiles_and_weighs_the_planted_input():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 6))
    mean, deviation = 0.006 * x[:, 2], 0.01 * np.exp(0.3 * x[:, 2])
    train, validation, test = parts(samples_of(x, mean + deviation * rng.normal(size=len(x))))
    fitted = TFT(quantiles=(0.05, 0.95), device="cpu").fit(train, validation)

    found = fitted.forecast(test)[:, 0, 1:]
    true = (mean[:, None] + deviation[:, None] * norm.ppf(LEVELS))[test.rows]
    plain = np.quantile(train.labels, LEVELS)
    assert pinball(test.labels, found) < 1.04 * pinball(test.labels, true)
    assert pinball(test.labels, plain) > 1.12 * pinball(test.labels, true)
    assert np.abs(found - true).mean() < 0.4 * np.abs(plain - true).mean()
    assert (np.diff(found) >= 0).all()
    assert (test.labels[:, None] < found).mean(axis=0) == pytest.approx(LEVELS, abs=0.05)

    tables = fitted.tables_of(test)
    assert tables["variables"].sort("weight")["feature"][-1] == "x2"
    assert tables["variables"]["weight"].sum() == pytest.approx(1, abs=1e-4)
    assert tables["attention"]["lag"].to_list() == [*range(20)]


def test_the_losss_minimiser_is_near_each_quantile():
    head, points = Quantiles(1, 1, tuple(LEVELS.tolist())), torch.linspace(-2, 2, 1001)
    draws = torch.tensor(norm.ppf(np.linspace(0, 1, 2002)[1:-1])).float()[:, None]
    for place, quantile in enumerate(norm.ppf(LEVELS)):
        raw = (points[:, None] * torch.eye(3)[place])[:, None, None].expand(-1, len(draws), 1, 3)
        assert points[head.loss(raw, draws).mean(1).argmin()] == pytest.approx(quantile, abs=0.026)


def test_it_finds_nothing_in_noise():
    rng = np.random.default_rng(1)
    train, validation, test = parts(
        samples_of(rng.normal(size=(4000, 3)), rng.normal(0, 0.01, 4000))
    )
    forecast = TFT(**SMALL).fit(train, validation).forecast(test)
    assert forecast.std() < 0.2 * test.labels.std()
    assert abs(np.corrcoef(forecast, test.labels)[0, 1]) < 0.1


def test_each_step_ahead_reads_what_is_known_of_it():
    rng = np.random.default_rng(2)
    event = rng.choice([-1.0, 1.0], 3003)
    close = 100 * np.cumprod(1 + 0.01 * event + rng.normal(0, 0.002, len(event)))
    rows, path = np.arange(3000), PricePath(close, close, 2)
    features = np.column_stack([np.roll(event, -1), np.roll(event, -2)])
    labels = np.r_[path.ahead(rows)[:, -1], [np.nan] * 3]
    whole = Samples(rows, ("event_ahead_1", "event_ahead_2"), features, labels, prices=path)
    train, validation, test = parts(whole)
    fitted = TFT(**SMALL, epochs=10).fit(train, validation)

    errors = fitted.forecast(test)[..., 0] - path.ahead(test.rows)
    assert (errors.std(axis=0) < 0.004).all()
    assert fitted.tables_of(test)["variables"].filter(role="known")["feature"].to_list() == [
        "event"
    ]
    first_only = replace(test, all_features=features * [1, -1])
    assert fitted.forecast(first_only)[:, 0] == pytest.approx(fitted.forecast(test)[:, 0], abs=1e-7)


@pytest.mark.parametrize("told", ["symbols", "static"])
def test_it_tells_symbols_apart(told):
    rng = np.random.default_rng(3)
    x, sign = rng.normal(size=4000), np.repeat([1.0, -1.0], 2000)
    labels = 0.01 * sign * x + rng.normal(0, 0.005, 4000)
    by_name = told == "symbols"
    whole = samples_of(
        np.column_stack([x, sign * (not by_name)]),
        labels,
        ("x", "sector"),
        firsts=np.array([0, 2000]),
        symbols=("A", "B") if by_name else (),
        prices=PricePath(np.full(4000, 100.0)),
    )
    train, test = (whole.at(np.flatnonzero((whole.rows % 2000 < 1600) == s)) for s in (True, False))
    fitted = TFT(**SMALL, epochs=8, static=() if by_name else ("sector",)).fit(train)
    assert np.corrcoef(fitted.forecast(test), test.labels)[0, 1] > 0.85
    if by_name:
        swapped = fitted.forecast(replace(test, symbols=("B", "A")))
        assert np.corrcoef(swapped, test.labels)[0, 1] < -0.85


def test_knots_stand_in_for_each_variables_own_block():
    torch.manual_seed(0)
    selection = Selection(5, TFT(hidden=16)).eval()
    values = torch.randn(200, 5).mul(3).clamp(-10, 10)
    values[0, :2] = torch.tensor([-10.0, 10.0])
    mixed, weights = selection(values)
    exact = sum(weights[:, [n]] * selection.blocks(values[:, n])[n] for n in range(5))
    assert (mixed - exact).std() < 0.01 * exact.std()


def test_attention_equals_the_plain_way_for_the_steps_that_ask():
    torch.manual_seed(0)
    attention, states = Attention(12, 3, 0), torch.randn(4, 9, 12)
    queries, keys = (
        layer(states).unflatten(-1, (3, 4)).transpose(1, 2)
        for layer in (attention.query, attention.key)
    )
    values = attention.value[0](states)[:, None].expand(-1, 3, -1, -1)
    heads = torch.nn.functional.scaled_dot_product_attention(queries, keys, values, is_causal=True)
    expected = attention.value[1](heads.mean(1))[:, -2:]
    assert torch.allclose(attention(states, 2)[0], expected, atol=1e-6)


def test_rolling_medians_match_numpy():
    rng = np.random.default_rng(4)
    table = np.column_stack([rng.normal(size=90), rng.poisson(0.3, 90)]).astype("f4")
    table[rng.random(table.shape) < 0.1] = np.nan
    table[0] = 1
    table[50] = 2
    centre, spread = rolling_centre_spread(table, np.array([0, 50]), 8)
    for row, column in np.ndindex(table.shape):
        window = table[max(row - 7, 50 * (row >= 50)) : row + 1, column]
        distances = np.abs(window - np.nanmedian(window))
        assert centre[row, column] == pytest.approx(np.nanmedian(window), abs=1e-6)
        expected = np.nanmedian(distances) or np.nanmean(distances)
        assert spread[row, column] == pytest.approx(expected, abs=1e-6)


def test_each_window_is_scaled_by_its_own_median_and_mad():
    rng = np.random.default_rng(5)
    features = np.column_stack([rng.normal(size=200).cumsum(), rng.normal(size=200)])
    whole = samples_of(features, rng.normal(0, 0.01, 200), ("level", "event_ahead_1"))
    net = TFT(window=9, scale="window").build(Shape.of(whole))
    net.adapt(whole)
    shown = net.windows(whole.at(np.array([150]))).batch(slice(None)).inputs[0].numpy()
    level, event = features[142:151].T
    centred = level - np.median(level)
    assert shown[:, 1] == pytest.approx(centred / np.median(np.abs(centred)), abs=1e-4)
    standard = (event - features[:, 1].mean()) / features[:, 1].std()
    assert shown[:, 2] == pytest.approx(standard, abs=1e-4)


def test_bands_scaled_by_window_follow_a_volatility_that_training_never_saw():
    rng = np.random.default_rng(6)
    labels = rng.normal(0, 0.005, 5000) * np.where(np.arange(5000) > 3900, 5, 1)
    train, validation, test = parts(samples_of(np.empty((5000, 0)), labels))
    options = SMALL | {"window": 60, "steps": 5, "scale": "window", "quantiles": (0.05, 0.95)}
    low, _, high = TFT(**options).fit(train, validation).forecast(test)[:, 0, 1:].T
    assert np.mean((low < test.labels) & (test.labels < high)) == pytest.approx(0.9, abs=0.04)


def test_what_cannot_be_built_is_refused():
    whole = samples_of(np.zeros((50, 40)), np.zeros(50))
    with pytest.raises(ValueError, match="multiple of 'heads'"):
        TFT(hidden=30)
    with pytest.raises(InputError, match="no feature 'sector'"):
        TFT(static=("sector",)).fit(whole)
    with pytest.raises(InputError, match="the limit is"):
        TFT(hidden=2048).fit(whole)
