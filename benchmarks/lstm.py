"""Three walk-forward folds of an LSTM of 21 units over windows of 100 minutes.

Each side trains, validates and forecasts the test. Ours trains for three epochs at a rate of 0.02
that falls to zero. Each peer trains as the published workflow does, in batches of 100 with Adam at
0.001, on every core, until its validation loss is within 1% of ours. It is checked every 25 steps,
and only its last check is timed.
"""

import sys
from functools import partial
from time import perf_counter
from typing import NamedTuple

import numpy as np
import polars as pl
import torch
from scipy.signal import lfilter
from torch import nn

from benchmarks import Timing
from benchmarks._neuralforecast import TRAINER, as_frame, quieten
from outsample import Study
from outsample.data import Data, Simulated
from outsample.study.folds import forecast_folds
from outsample.study.progress import Progress
from outsample.study.workshop import open_workshop
from outsample.work import Work

WINDOW, HIDDEN, BATCH, RATE, OUR_RATE = 100, 21, 100, 1e-3, 0.02
CHECK_EVERY, MOST_STEPS, NEAR = 25, 3000, 1.01
NOISE, FORECAST_AT_ONCE = 1e-4, 512


class Job(NamedTuple):
    moves: np.ndarray
    """Standardised. The last `tested` of them test, and the `held` before those validate."""
    held: int
    tested: int
    goal: float


class CellLoop(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cell, self.out = nn.LSTMCell(1, HIDDEN), nn.Linear(HIDDEN, 1)

    def forward(self, windows):
        state, outputs = None, []
        for step in windows.unbind(1):
            state = self.cell(step, state)
            outputs.append(self.out(state[0]))
        return torch.stack(outputs, 1)


class Fused(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.out = nn.LSTM(1, HIDDEN, batch_first=True), nn.Linear(HIDDEN, 1)

    def forward(self, windows):
        return self.out(self.lstm(windows)[0])


def _loop(network: type[nn.Module], rate: float, job: Job) -> float:
    @torch.no_grad()
    def errors(some):
        parts = some.split(FORECAST_AT_ONCE)
        return torch.cat([net(part[:, :-1])[:, -1] - part[:, -1] for part in parts])

    began, untimed = perf_counter(), 0.0
    torch.manual_seed(1)
    net, windows = network(), torch.tensor(job.moves).unfold(0, WINDOW + 1, 1)[..., None]
    train, held, test = windows.tensor_split([-job.held - job.tested, -job.tested])
    optimizer = torch.optim.Adam(net.parameters(), rate)
    for step in range(1, MOST_STEPS + 1):
        batch = train[torch.randint(len(train), (BATCH,))]
        optimizer.zero_grad()
        nn.functional.mse_loss(net(batch[:, :-1]), batch[:, 1:]).backward()
        optimizer.step()
        if step % CHECK_EVERY == 0:
            paused = perf_counter()
            if errors(held).square().mean() <= job.goal:
                errors(test)
                return perf_counter() - began - untimed
            untimed += perf_counter() - paused
    raise AssertionError(f"{network.__name__} never reached the loss {job.goal:.4f}.")


def _neuralforecast(job: Job) -> float:
    from neuralforecast import NeuralForecast
    from neuralforecast.losses.pytorch import MSE
    from neuralforecast.models import LSTM
    from pytorch_lightning import Callback

    pauses, losses = [], []

    class StopAtGoal(Callback):
        def on_validation_start(self, trainer, model):
            pauses.append(-perf_counter())

        def on_validation_end(self, trainer, model):
            pauses.append(perf_counter())
            if not trainer.sanity_checking:
                losses.append(float(trainer.callback_metrics["ptl/val_loss"]))
                trainer.should_stop = losses[-1] <= job.goal

    began = perf_counter()
    model = LSTM(
        h=1,
        input_size=WINDOW,
        encoder_n_layers=1,
        encoder_hidden_size=HIDDEN,
        decoder_hidden_size=HIDDEN,
        loss=MSE(),
        learning_rate=RATE,
        windows_batch_size=BATCH,
        scaler_type="identity",
        max_steps=MOST_STEPS,
        val_check_steps=CHECK_EVERY,
        callbacks=[StopAtGoal()],
        **TRAINER,
    )
    NeuralForecast([model], freq=1).cross_validation(
        as_frame(job.moves), n_windows=None, val_size=job.held, test_size=job.tested
    )
    if min(losses) > job.goal:  # Its time is then less than it would need.
        print(
            f"NeuralForecast stopped at {min(losses):.4f}, above {job.goal:.4f}.", file=sys.stderr
        )
    return perf_counter() - began - sum(pauses[:-2])


def run(quick: bool) -> list[Timing]:
    quieten()
    rows = 30_000 if quick else 70_000
    shocks = np.random.default_rng(1).normal(0, NOISE, rows)
    moves = lfilter([1], [1, -0.5, 0.3, 0, -0.25], shocks)
    close = pl.Series(100 * np.cumprod(1 + moves))
    bars = Simulated(periods=rows, every="1m", weekdays=False).bars()
    market = Data().load(bars.with_columns(open=close, high=close, low=close, close=close))

    def ours(**more: int):
        model = {"kind": "sequence_lstm", "window": WINDOW, "hidden": HIDDEN, "device": "cpu"}
        model |= {"epochs": 3, "learning_rate": OUR_RATE, "jitter": 0, "check_every": MOST_STEPS}
        study = Study(model=model | more, label="price", split={"folds": 3, "validation": 0.11})
        with open_workshop(study, market, Work(), Progress()) as shop:
            return forecast_folds(shop)[0]

    ours(steps=1)  # Loads PyTorch's kernels, as the peers will find them.
    torch.optim.Adam([torch.zeros(1)])
    began = perf_counter()
    folds = ours()
    ours_s = perf_counter() - began

    jobs = []
    for fold in folds:
        held, train = fold.fit.validation, fold.fit.train
        loss = fold.fit.tables["training"]["validation_loss"][-1] * train.labels.var()
        assert loss < 1.03 * np.mean(shocks[held + 1] ** 2), "Ours is far from the least loss."
        known = (moves[: fold.rows[-1] + 2] / train.labels.std()).astype(np.float32)
        goal = NEAR * loss / train.labels.var()
        jobs.append(Job(known, len(held), len(known) - held[-1] - 2, goal))
    peers = {
        "a loop over LSTMCell": partial(_loop, CellLoop, RATE),
        "a loop over nn.LSTM": partial(_loop, Fused, RATE),
        "NeuralForecast": _neuralforecast,
    }
    timings = [Timing("lstm", name, ours_s, sum(map(peer, jobs))) for name, peer in peers.items()]
    tuned = sum(_loop(Fused, OUR_RATE, job) for job in jobs)
    timings[1].also["seconds beside the nn.LSTM loop at our rate"] = ours_s, tuned
    return timings
