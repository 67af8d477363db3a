"""`outsample predict` on a LightGBM run, from a cold start, beside a plain script.

The script reads the same file and trees with pandas and LightGBM, makes the same features, and
forecasts the last bar. It checks nothing and works out no position. Each is a new process.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from benchmarks import Timing, best_time
from outsample import Study
from outsample.data import Simulated

NEWER = 1000  # bars after the run's last
SCRIPT = """
import sys, lightgbm, pandas, talib

bars = pandas.read_parquet(sys.argv[1])
close = bars["close"]
features = [close.pct_change(lag) for lag in (1, 2, 5, 10, 20)]
features += [talib.RSI(close, 14), talib.NATR(bars["high"], bars["low"], close, 14)]
last = pandas.concat(features, axis=1).tail(1).to_numpy("float32")
print(lightgbm.Booster(model_file=sys.argv[2]).predict(last)[0])
"""


def _output(*arguments: object) -> bytes:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=True).stdout


def _timing(folder: Path, periods: int) -> Timing:
    bars = Simulated(periods=periods + NEWER, every="1m", weekdays=False).bars().drop("signal")
    bars.head(periods).write_parquet(path := folder / f"{periods}.parquet")
    study = Study(data=path, label={"horizon": 6}, split="holdout", backtest={"stop_loss": 0.01})
    run = study.run(out=folder / str(periods))
    bars.write_parquet(path)

    def ours() -> float:
        answer = _output("-m", "outsample", "predict", run.folder, "--format", "json")
        return json.loads(answer)["rows"][0]["forecast"]

    def peer() -> float:
        return float(_output("-c", SCRIPT, path, run.folder / "models/final/lightgbm.txt"))

    def uncached() -> None:
        path.touch()  # New data is never in the cache of bars.
        ours()

    assert np.isclose(ours(), peer(), rtol=1e-9, atol=0)
    name = f"pandas and LightGBM, on {periods:,} bars"
    return Timing("predict", name, best_time(uncached, 3), best_time(peer, 3))


def run(quick: bool) -> list[Timing]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        places = {"OUTSAMPLE_CACHE": folder / "cache", "OUTSAMPLE_LEDGER": folder / "ledger"}
        with patch.dict(os.environ, {key: str(place) for key, place in places.items()}):
            return [_timing(folder, size) for size in ((5000,) if quick else (5000, 1_000_000))]
