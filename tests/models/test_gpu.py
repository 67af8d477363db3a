"""The networks on a GPU. With `--noconftest` this needs only the models' own dependencies."""

from dataclasses import replace

import numpy as np
import pytest

from outsample.core.prices import PricePath
from outsample.core.samples import Samples
from outsample.models import LSTM, TFT, AttentionLSTM, SequenceLSTM

torch = pytest.importorskip("torch")

GPU = "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else None
pytestmark = pytest.mark.skipif(GPU is None, reason="there is no CUDA or MPS device")

ROWS = 6000
SMALL = {"window": 12, "layers": 2, "dropout": 0.2, "steps": 40, "check_every": 10}


def amounts():
    """The first feature foretells the next return."""
    random = np.random.default_rng(0)
    table = random.standard_normal((ROWS, 2), np.float32)
    labels = 0.01 * (0.5 * table[:, 0] + random.standard_normal(ROWS))
    closes = 100 * np.cumprod(np.append(1, 1 + labels[:-1]))
    return Samples(np.arange(ROWS), ("signal", "noise"), table, labels, prices=PricePath(closes))


def classes():
    samples = amounts()
    return replace(samples, all_labels=(samples.all_labels > 0).astype(float), classes=(0, 1))


def prices():
    samples = amounts()
    closes = samples.prices.close
    labels = np.append(closes[3:] / closes[:-3] - 1, [np.nan] * 3)
    return replace(samples, all_labels=labels, prices=PricePath(closes, closes, 3))


def parts(samples):
    return [samples.at(np.arange(*span)) for span in ((3600,), (3605, 4500), (4505, ROWS - 3))]


CASES = {
    "lstm": (LSTM(**SMALL), amounts),
    "classes": (LSTM(**SMALL, optimizer="rmsprop"), classes),
    "quantiles": (LSTM(**SMALL, quantiles=(0.1, 0.9)), prices),
    "attention": (AttentionLSTM(**SMALL, seeds=2), amounts),
    "every step": (SequenceLSTM(**SMALL), amounts),
    "sampled": (SequenceLSTM(**SMALL, sampling="even", generate=20), prices),
    "tft": (TFT(**SMALL, quantiles=(0.1, 0.9), scale="window", static=("noise",)), prices),
}
each_case = pytest.mark.parametrize(("model", "make"), CASES.values(), ids=CASES)


@each_case
def test_the_data_is_on_the_gpu_by_default(model, make):
    train, validation, test = parts(make())
    devices = set()

    def note(_, arguments):
        devices.update(own.device.type for own in arguments if torch.is_tensor(own))

    with torch.nn.modules.module.register_module_forward_pre_hook(note):
        forecast = model.fit(train, validation).forecast(test)
    assert devices == {GPU}
    assert len(forecast) == len(test)
    assert np.isfinite(forecast).all()


@pytest.mark.parametrize("kind", [LSTM, AttentionLSTM, SequenceLSTM, TFT])
def test_batches_are_gathered_on_the_gpu(kind, monkeypatch):
    """So ten times the steps, within one epoch, move no more tensors there."""
    train, moves, move = parts(amounts())[0], [], torch.Tensor.to

    def counted(tensor, *arguments, **options):
        result = move(tensor, *arguments, **options)
        moves[-1] += result.device != tensor.device
        return result

    monkeypatch.setattr(torch.Tensor, "to", counted)
    for steps in (2, 20):
        moves.append(0)
        kind(steps=steps).fit(train)
    assert moves[0] == moves[1] > 0


@each_case
def test_a_seed_repeats_its_fit(model, make):
    train, validation, test = parts(make())
    first, other, again = (model.fit(train, validation, seed).forecast(test) for seed in (1, 2, 1))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@each_case
def test_the_same_weights_forecast_the_same_on_the_cpu(model, make, tmp_path):
    train, validation, test = parts(make())
    fitted = model.fit(train, validation)
    forecast, tables = fitted.forecast(test), fitted.tables_of(test)
    fitted.save(tmp_path)
    assert (tmp_path / "network.safetensors").stat().st_size > 0
    loaded = model.model_copy(update={"device": "cpu"}).load(tmp_path)
    assert next(loaded.nets[0].parameters()).device.type == "cpu"
    np.testing.assert_allclose(loaded.forecast(test), forecast, atol=1e-3 * test.labels.std())
    for name, table in loaded.tables_of(test).items():
        np.testing.assert_allclose(table[:, -1], tables[name][:, -1], rtol=1e-3)


@pytest.mark.parametrize("kind", [LSTM, AttentionLSTM, SequenceLSTM, TFT])
def test_the_defaults_recover_most_of_a_planted_signal(kind):
    train, validation, test = parts(amounts())
    forecast = kind(device=GPU).fit(train, validation).forecast(test)
    found, best = (np.corrcoef(own, test.labels)[0, 1] for own in (forecast, test.features[:, 0]))
    assert found > 0.85 * best > 0.3


@pytest.mark.parametrize("device", ["auto", "cpu"])
def test_the_callers_random_state_on_the_gpu_is_left_alone(device):
    backend = getattr(torch, GPU)
    backend.manual_seed(5)
    before = backend.get_rng_state()
    LSTM(**SMALL, device=device).fit(parts(amounts())[0])
    assert torch.equal(backend.get_rng_state(), before)
