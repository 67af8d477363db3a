"""Three walk-forward folds of an LSTM of 21 units over windows of 100 minutes.

Ours trains for three epochs and forecasts the test. Each peer trains in batches of 100 with Adam at
0.001, on every core, until its validation loss is within 1% of ours. Its checks, one every 50
steps, are not timed, and it forecasts no test.
"""

import sys
from functools import partial
from time import perf_counter

import numpy as np
import polars as pl
import torch
from scipy.signal import lfilter
from torch import nn

from benchmarks import Timing
from benchmarks._neuralforecast import TRAINER, as_frame, quieten
from outsample import Study
from outsample.data import Data, Simulated
from outsample.study.chain import fit_folds
from outsample.study.progress import Progress

WINDOW, HIDDEN, BATCH, RATE = 100, 21, 100, 1e-3
CHECK_EVERY, MOST_STEPS, NEAR = 50, 3000, 1.01
NOISE = 1e-4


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


def _loop(network: type[nn.Module], moves: np.ndarray, held: int, goal: float) -> float:
    """`moves` are standardised, and the last `held` of them validate."""
    began = perf_counter()
    torch.manual_seed(1)
    net, windows = network(), torch.tensor(moves).unfold(0, WINDOW + 1, 1)[..., None]
    optimizer, checking = torch.optim.Adam(net.parameters(), RATE), 0.0
    for step in range(1, MOST_STEPS + 1):
        batch = windows[torch.randint(len(windows) - held, (BATCH,))]
        optimizer.zero_grad()
        nn.functional.mse_loss(net(batch[:, :-1]), batch[:, 1:]).backward()
        optimizer.step()
        if step % CHECK_EVERY == 0:
            paused = perf_counter()
            with torch.no_grad():
                errors = net(windows[-held:, :-1])[:, -1] - windows[-held:, -1]
            checking += perf_counter() - paused
            if errors.square().mean() <= goal:
                return perf_counter() - began - checking
    raise AssertionError(f"{network.__name__} never reached the loss {goal:.4f}.")


def _neuralforecast(moves: np.ndarray, held: int, goal: float) -> float:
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
                trainer.should_stop = losses[-1] <= goal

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
    NeuralForecast([model], freq=1).fit(as_frame(moves), val_size=held)
    if min(losses) > goal:  # Its time is then less than it would need.
        print(f"NeuralForecast stopped at {min(losses):.4f}, short of {goal:.4f}.", file=sys.stderr)
    return perf_counter() - began - sum(pauses)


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
        model |= {"epochs": 3, "learning_rate": 0.02, "jitter": 0, **more}
        study = Study(model=model, label="price", split={"folds": 3, "validation": 0.11})
        return fit_folds(study, market, Progress())[1]

    ours(steps=1)  # Loads PyTorch's kernels, as the peers will find them.
    began = perf_counter()
    folds = ours()
    ours_s = perf_counter() - began

    problems = []
    for fold in folds:
        held, spread = fold.fit.validation, moves[fold.fit.train.rows].std()
        loss = np.mean((fold.fit.outputs(held) - moves[held + 1]) ** 2)
        assert loss < 1.03 * np.mean(shocks[held + 1] ** 2), "Ours is far from the least loss."
        known = (moves[: held[-1] + 2] / spread).astype(np.float32)
        problems.append((known, len(held), NEAR * loss / spread**2))
    peers = {
        "a loop over LSTMCell": partial(_loop, CellLoop),
        "a loop over nn.LSTM": partial(_loop, Fused),
        "NeuralForecast": _neuralforecast,
    }
    return [
        Timing("lstm", name, ours_s, sum(peer(*problem) for problem in problems))
        for name, peer in peers.items()
    ]
