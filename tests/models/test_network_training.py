"""The trainer: steps, rates, checkpoints, seeds, and losses that are not finite."""

import random
from copy import deepcopy
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pytest
from networks import KINDS, after_each_layer, correlation, of_prices, parts, planted, small

from outsample import InputError
from outsample.models import LSTM, SequenceLSTM

torch = pytest.importorskip("torch")


class Step(NamedTuple):
    optimizer: str
    rate: float
    gradient: float


def steps_of(model, train):
    """Each step as the optimiser is given it."""
    from outsample.models.neural.optimizer import Optimizer

    steps, step = [], Optimizer.step

    def note(optimizer, rate):
        squares = sum(float(weight.grad.square().sum()) for weight in optimizer.weights)
        steps.append(Step(optimizer.kind, rate, squares**0.5))
        step(optimizer, rate)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Optimizer, "step", note)
        model.fit(train)
    return steps


def checks(fitted):
    return fitted.tables()["training"]


def scripted(scores):
    """Gives these scores to the checks in turn. The untrained network's comes first."""
    remaining = iter(scores)
    return lambda samples, outputs: next(remaining)


@pytest.mark.parametrize("schedule", ["constant", "cosine", "step"])
def test_rates_follow_pytorchs_schedules(schedule):
    model = small(schedule=schedule, steps=None, epochs=7, decay=0.5, decay_epochs=2)
    rates = [step.rate for step in steps_of(model, planted(90))]  # 3 steps an epoch
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], model.learning_rate)
    make, *arguments = {
        "constant": (torch.optim.lr_scheduler.ConstantLR, 1),
        "cosine": (torch.optim.lr_scheduler.CosineAnnealingLR, 21),
        "step": (torch.optim.lr_scheduler.StepLR, 6, 0.5),
    }[schedule]
    scheduler, expected = make(optimizer, *arguments), []
    for _ in range(21):
        expected += scheduler.get_last_lr()
        optimizer.step()
        scheduler.step()
    assert rates == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["adam", "rmsprop"])
def test_each_optimiser_steps_as_pytorchs_class_does(kind):
    from outsample.models.neural.optimizer import Optimizer

    ours, theirs = (torch.linspace(-1, 2, 7).requires_grad_() for _ in range(2))
    optimizer, twin = Optimizer(kind, [ours]), torch.optim.Adam([theirs], 0.1)
    twin = twin if kind == "adam" else torch.optim.RMSprop([theirs], 0.1, alpha=0.9)
    for _ in range(10):
        (ours.sin() + theirs.sin()).sum().backward()
        optimizer.step(0.1)
        twin.step()
        ours.grad = theirs.grad = None
    assert torch.allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize("optimizer", ["adam", "rmsprop"])
def test_each_optimiser_learns(optimizer):
    train, validation, test = parts(planted(1500))
    model = small(optimizer=optimizer, steps=100, learning_rate=0.01)
    assert {step.optimizer for step in steps_of(small(optimizer=optimizer), train)} == {optimizer}
    assert correlation(model.fit(train, validation).forecast(test), test.features[:, 0]) > 0.9


def test_clipping_bounds_the_gradient():
    free, clipped = (steps_of(small(clip=clip), planted()) for clip in (None, 0.01))
    assert min(step.gradient for step in free) > 0.02
    assert [step.gradient for step in clipped] == pytest.approx([0.01] * 10, rel=1e-3)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"steps": None, "epochs": 5}, [0, 26, 52, 65]),  # 13 steps an epoch
        ({"steps": 25, "check_every": 10}, [0, 10, 20, 25]),
        ({"steps": 1000, "epochs": 1}, [0, 13]),
    ],
)
def test_checks_come_as_asked_and_at_the_end(options, expected):
    table = checks(small(**options).fit(planted(), planted(seed=1)))
    assert table["step"].to_list() == expected
    assert (table["epoch"] * 13).to_list() == pytest.approx(expected)
    assert table["check"].to_list() == list(range(len(expected)))


def test_a_stride_shortens_the_epoch():
    model = small(SequenceLSTM, stride=4, steps=None, epochs=2, batch=10)
    assert len(steps_of(model, planted(400))) == 20


def overfitting(kind=LSTM, **options):
    return small(kind, steps=120, check_every=5, learning_rate=0.03, hidden=16, **options)


def test_a_fit_stops_when_its_patience_runs_out():
    train, validation, _ = parts(planted(200))
    whole = checks(overfitting(patience=None).fit(train, validation))
    stopped = checks(overfitting(patience=3).fit(train, validation))
    assert whole["step"][-1] == 120
    assert stopped.height == stopped["kept"].arg_max() + 1 + 3 < whole.height
    assert stopped["validation_loss"].equals(whole["validation_loss"][: stopped.height])


@pytest.mark.parametrize("kind", KINDS)
def test_the_lowest_loss_over_all_validation_rows_is_kept(kind):
    samples = planted(3100)
    train, validation = samples.at(np.arange(100)), samples.at(np.arange(100, 3100))
    fitted = overfitting(kind, patience=4).fit(train, validation)
    table = checks(fitted)
    (kept,) = table.filter("kept").to_dicts()
    assert kept["check"] == table["validation_loss"].arg_min() < table.height - 1
    errors = fitted.forecast(validation) - validation.labels
    assert np.mean(errors**2) / train.labels.var() == pytest.approx(kept["validation_loss"], 1e-4)


def test_the_monitor_scores_all_validation_rows_at_once_and_its_best_is_kept():
    samples, seen = planted(3400), []
    train, validation = samples.at(np.arange(400)), samples.at(np.arange(400, 3400))
    score = scripted([9, 1, 2, 5, 4, 3, 3])

    def scorer(rows, outputs):
        np.testing.assert_array_equal(rows.rows, validation.rows)
        seen.append(outputs.copy())
        return score(rows, outputs)

    model = small(monitor="correlation", steps=30, check_every=5)
    fitted = model.scored_by(scorer).fit(train, validation)
    table = checks(fitted)
    assert table["score"].to_list() == [None, 1, 2, 5, 4, 3, 3]
    assert table["kept"].arg_true().to_list() == [3]
    assert table["validation_loss"].arg_min() == 6
    np.testing.assert_array_equal(fitted.forecast(validation), seen[3])


@pytest.mark.parametrize(
    ("scores", "kept"),
    [([None, -2, None, None], 2), ([None] * 4, 4), ([1, 1, 1, 0], 3)],
    ids=["any score beats a void one", "all are void", "the loss breaks a tie"],
)
def test_void_and_equal_scores(scores, kept):
    model = small(monitor="sharpe", steps=20, check_every=5).scored_by(scripted([None, *scores]))
    table = checks(model.fit(planted(), planted(seed=1)))
    assert table["validation_loss"].is_sorted(descending=True)
    assert table["kept"].arg_true().to_list() == [kept]


def test_a_monitor_needs_a_study_or_a_function():
    with pytest.raises(InputError, match=r"monitor 'rmse'.*scored_by"):
        small(monitor="rmse").fit(planted(), planted(seed=1))


@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_repeats_its_fit(kind):
    bars = planted()
    train, validation, test = parts(of_prices(bars.prices.close, 2, bars.all_features))
    own = {"sampling": "even"} if kind is SequenceLSTM else {}
    model = small(kind, layers=2, dropout=0.3, **own)
    first, other, again = (model.fit(train, validation, seed) for seed in (1, 2, 1))
    np.testing.assert_array_equal(first.forecast(test), again.forecast(test))
    assert checks(first).equals(checks(again))
    assert not np.array_equal(first.forecast(test), other.forecast(test))


def test_the_callers_random_states_and_threads_are_left_alone():
    def settings():
        legacy = np.random.get_state()  # noqa: NPY002
        states = torch.get_rng_state().tolist(), legacy[1].tolist(), legacy[2], random.getstate()
        return states, torch.get_num_threads(), torch.is_grad_enabled()

    before, threads, used = settings(), torch.get_num_threads() % 2 + 1, set()
    with after_each_layer(lambda *_: used.add(torch.get_num_threads())):
        small(dropout=0.3, threads=threads, steps=2).fit(planted()).forecast(planted())
    assert used == {threads}
    assert settings() == before
    with pytest.raises(InputError):
        small(threads=threads, learning_rate=1e30, clip=None).fit(planted())
    assert settings() == before


def test_seeds_are_averaged_and_each_keeps_its_own_checkpoint():
    train, validation, test = parts(planted())
    fitted = small(seeds=3, check_every=2).fit(train, validation, 7)
    each = fitted.forecast_each(test)
    assert len({own.tobytes() for own in each}) == 3
    np.testing.assert_allclose(fitted.forecast(test), sum(each) / 3)
    assert checks(fitted).filter("kept")["seed"].to_list() == [1, 2, 3]
    alone = small(check_every=2).fit(train, validation, 7)
    np.testing.assert_array_equal(alone.forecast(test), each[0])


@pytest.mark.parametrize("kind", KINDS)
def test_weights_that_diverge_stop_the_fit_at_once(kind):
    model, calls = small(kind, learning_rate=1e30, clip=None, steps=500, check_every=500), []
    with (
        after_each_layer(lambda layer, _: calls.append(isinstance(layer, torch.nn.LSTM))),
        pytest.raises(InputError, match=r"training loss became (nan|inf).*learning_rate"),
    ):
        model.fit(planted())
    assert 0 < sum(calls) <= 21


@pytest.mark.parametrize("kind", KINDS)
def test_an_infinite_feature_is_named(kind):
    samples = planted()
    samples.all_features[50, 1] = np.inf
    with pytest.raises(InputError, match="Feature 'x1' has an infinite value"):
        small(kind).fit(samples)


@pytest.mark.parametrize("row", [50, 260], ids=["training", "validation"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_label_that_is_not_finite_is_named(row, value):
    samples = planted()
    samples.all_labels[row] = value
    with pytest.raises(InputError, match="label is missing or infinite"):
        small().fit(*parts(samples)[:2])


@pytest.mark.parametrize("kind", KINDS)
def test_gaps_and_constants_leave_the_loss_finite(kind):
    samples = planted(features=3)
    samples.all_features[::7, 0], samples.all_features[:, 1] = np.nan, 4
    samples.all_features[:, 2] = np.nan
    train, validation, test = parts(replace(samples, all_labels=np.full(400, 0.25)))
    np.testing.assert_allclose(small(kind).fit(train, validation).forecast(test), 0.25)


@pytest.mark.skipif(torch.cuda.is_available(), reason="CUDA is here")
def test_a_missing_device_is_named():
    with pytest.raises(InputError, match=r"model\.device: PyTorch finds no 'cuda'"):
        small(device="cuda").fit(planted())


def watched_fit(model, train):
    """The fit, the length of each LSTM call by step, and the layers as the last step found them."""
    steps, layers = [], {}

    def watch(layer, arguments):
        if isinstance(layer, torch.nn.LSTM):
            inputs, state = arguments
            if state is None:
                steps.append([])
            steps[-1].append(inputs.shape[1])
        if len(steps) == model.steps and type(layer) not in layers:
            layers[type(layer)] = layer, deepcopy(layer)

    with after_each_layer(watch):
        return model.fit(train), steps, layers


def loss_by_cell(cell, linear, moves, rows, window, sampled):
    """One window and one bar at a time. Only training rows count."""
    losses = []
    for last in rows:
        state, output = None, None
        for place, bar in enumerate(range(last - window + 1, last + 1)):
            state = cell(output if place in sampled else moves[bar], state)
            output = linear(state[0])
            if bar in rows:
                losses.append((output - moves[bar + 1]).square().mean())
    return torch.stack(losses).mean()


@pytest.mark.parametrize("sampling", ["none", "even", "rising"])
def test_scheduled_sampling_equals_a_loop_over_cells(sampling):
    closes, rows = planted().prices.close, np.r_[20:35, 40:55]
    options = {"window": 12, "steps": 12, "check_every": 1, "learning_rate": 0.05, "clip": None}
    model = small(SequenceLSTM, sampling=sampling, jitter=0, schedule="constant", **options)
    fitted, steps, layers = watched_fit(model, of_prices(closes).at(rows))  # all in one batch
    sampled = set(accumulate(steps[-1][:-1]))
    assert bool(sampled) == (sampling != "none")

    (trained, lstm), (_, linear) = layers[torch.nn.LSTM], layers[torch.nn.Linear]
    cell = torch.nn.LSTMCell(2, model.hidden)
    cell.load_state_dict({name[:-3]: value for name, value in lstm.state_dict().items()})
    moves = closes / np.roll(closes, 1) - 1
    moves = (moves - moves[rows].mean()) / moves[rows].std()
    moves = torch.tensor(np.column_stack([moves, moves]), dtype=torch.float32)
    loss = loss_by_cell(cell, linear, moves, rows, 12, sampled)
    loss.backward()
    assert checks(fitted)["train_loss"][-1] == pytest.approx(loss.item(), rel=1e-5)
    torch.testing.assert_close(trained.weight_hh_l0.grad, cell.weight_hh.grad)


@pytest.mark.parametrize(("sampling", "odds"), [("even", (0.5, 0.5)), ("rising", (0.25, 0.75))])
def test_sampling_covers_the_last_steps_at_its_odds(sampling, odds):
    options = {"window": 10, "sampled_steps": 3, "steps": 160, "batch": 2, "hidden": 2}
    model = small(SequenceLSTM, sampling=sampling, **options)
    _, steps, _ = watched_fit(model, of_prices(planted().prices.close))
    sampled = [set(accumulate(lengths[:-1])) for lengths in steps]
    assert set().union(*sampled) == {7, 8, 9}
    last = np.array([9 in own for own in sampled])  # Every batch covers this step.
    assert last.reshape(2, -1).mean(axis=1) == pytest.approx(odds, abs=0.1)
