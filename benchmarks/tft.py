"""Training a Temporal Fusion Transformer beside NeuralForecast's, both on every core.

Time and peak memory are of a process each, at 128 windows of 64 steps and 40 inputs, with 256
hidden units and 8 heads. The pinball loss is the mean over three seeds of a small planted problem.
"""

import os
import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from time import perf_counter

import numpy as np

from benchmarks import Timing

LEVELS = [0.05, 0.4, 0.5, 0.6, 0.95]
FULL = {"inputs": 40, "window": 64, "hidden": 256, "heads": 8, "rate": 5e-4, "robust": True}
SMALL = {"inputs": 4, "window": 8, "hidden": 16, "heads": 4, "rate": 3e-3, "robust": False}
ROWS, TRAINED, HELD, BATCH = 12_000, 6000, 1500, 128


def _problem(inputs: int) -> tuple[np.ndarray, np.ndarray]:
    """Features, and each bar's move, whose mean and spread follow one feature of the bar before."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(ROWS, inputs - 1)).astype(np.float32)
    cause = np.roll(features[:, 0], 1)
    return features, 0.6 * cause + np.exp(0.3 * cause) * rng.normal(size=ROWS)


def _ours(seed, steps, tested, inputs, window, hidden, heads, rate, robust):
    from outsample.core.prices import PricePath
    from outsample.core.samples import Samples
    from outsample.models import TFT

    features, moves = _problem(inputs)
    names, path = tuple(map(str, range(inputs - 1))), PricePath(np.cumprod(1 + moves / 100))
    rows = np.arange(ROWS - 1)
    every = Samples(rows, names, features, np.roll(moves, -1), prices=path)
    train, held, test = map(every.at, np.split(rows, [TRAINED - 1, TRAINED + HELD - 1]))
    model = TFT(
        window=window,
        hidden=hidden,
        heads=heads,
        learning_rate=rate,
        scale="window" if robust else "standard",
        batch=BATCH,
        steps=steps,
        quantiles=LEVELS,
        device="cpu",
        threads=os.cpu_count(),
    )
    fitted = model.fit(train, held if tested else None, seed)
    return fitted.forecast(test)[:, 0, 1:] if tested else None


def _peer(seed, steps, tested, inputs, window, hidden, heads, rate, robust):
    from neuralforecast import NeuralForecast
    from neuralforecast.losses.pytorch import MQLoss
    from neuralforecast.models import TFT

    from benchmarks._neuralforecast import TRAINER, as_frame, quieten

    quieten()
    features, moves = _problem(inputs)
    columns = {f"x{n}": column for n, column in enumerate(features.T)}
    model = TFT(
        h=1,
        input_size=window,
        hist_exog_list=list(columns),
        hidden_size=hidden,
        n_head=heads,
        learning_rate=rate,
        scaler_type="robust" if robust else "identity",
        windows_batch_size=BATCH,
        max_steps=steps,
        loss=MQLoss(quantiles=LEVELS),
        random_seed=seed,
        gradient_clip_val=1,
        **TRAINER,
    )
    forecaster, frame = NeuralForecast([model], freq=1), as_frame(moves, **columns)
    if not tested:
        return forecaster.fit(frame[:TRAINED]) and None
    found = forecaster.cross_validation(frame, n_windows=None, test_size=ROWS - TRAINED - HELD)
    return found.filter(like="TFT").to_numpy()


def _cost(train, steps: int) -> tuple[float, float]:
    """Seconds and peak gigabytes. A tiny fit first loads the libraries."""
    train(1, 1, False, **SMALL | {"robust": True})
    began = perf_counter()
    train(1, steps, False, **FULL)
    return perf_counter() - began, _peak_bytes() / 1e9


def _peak_bytes() -> int:
    """Linux's `ru_maxrss` would include the parent's peak."""
    if not (status := Path("/proc/self/status")).exists():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])


def _pinball(train, steps: int) -> float:
    truth, levels = _problem(SMALL["inputs"])[1][TRAINED + HELD :, None], np.array(LEVELS)
    errors = [truth - train(seed, steps, True, **SMALL) for seed in (1, 2, 3)]
    return fmean(np.maximum(levels * error, (levels - 1) * error).mean() for error in errors)


def _apart(job, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(job, *arguments).result()


def run(quick: bool) -> list[Timing]:
    losses = tuple(_apart(_pinball, side, 300 if quick else 1000) for side in (_ours, _peer))
    assert losses[0] <= 1.01 * losses[1], f"The pinball losses are {losses}."
    seconds, memory = zip(
        *(_apart(_cost, s, 4 if quick else 12) for s in (_ours, _peer)), strict=True
    )
    also = {"peak memory in GB": memory, "pinball loss": losses}
    return [Timing("tft", "NeuralForecast", *seconds, also)]
