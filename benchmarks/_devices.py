"""python -m benchmarks._devices: a training step of each network, on each device that is here."""

from time import perf_counter

import numpy as np

from outsample.core.prices import PricePath
from outsample.core.samples import Samples
from outsample.models import LSTM, TFT, SequenceLSTM
from outsample.models.neural.devices import choose_device

ROWS = 50_000
CASES = {
    "sequence_lstm, 21 units": (SequenceLSTM(window=100, hidden=21, batch=100), 1, 200),
    "lstm, 2 x 128 units": (LSTM(window=64, hidden=128, layers=2), 40, 40),
    "tft, 256 units": (TFT(window=64, hidden=256, heads=8, scale="window"), 39, 20),
}


def main() -> None:
    rng = np.random.default_rng(0)
    for name, (model, inputs, steps) in CASES.items():
        features, labels = (
            rng.standard_normal((ROWS, inputs), np.float32),
            rng.normal(0, 1e-3, ROWS),
        )
        names, path = tuple(map(str, range(inputs))), PricePath(np.cumprod(1 + labels))
        train = Samples(np.arange(ROWS), names, features, labels, prices=path)
        for device in dict.fromkeys(["cpu", choose_device("auto").type]):
            many, seconds = steps * (1 if device == "cpu" else 10), []
            for count in (1, 1, 1 + many):  # The first warms up, and the second is the setting up.
                began = perf_counter()
                model.model_copy(update={"device": device, "steps": count}).fit(train)
                seconds.append(perf_counter() - began)
            print(f"{name}, on {device}: {1000 * (seconds[2] - seconds[1]) / many:.1f} ms a step")


if __name__ == "__main__":
    main()
