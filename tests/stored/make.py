"""Makes `format-1`: runs and a ledger that every later version must open.

Run it only while format 1 may still change: python tests/stored/make.py
"""

import json
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import polars as pl

from outsample import Study, predict
from outsample.data import Simulated

HERE = Path(__file__).parent / "format-1"
READ_AGAIN = ("daily", "marks", "trades")
USUAL = {
    "features": [{"kind": "returns", "lags": [1, 3]}, {"kind": "columns", "names": ["signal"]}],
    "label": {"kind": "direction", "horizon": 3},
    "split": "holdout",
}
# One for each way in which a model is stored.
STUDIES = {
    "lightgbm": {
        "model": {"kind": "lightgbm", "rounds": 4, "scope": "per_symbol", "min_data_in_leaf": 10},
        "rule": {"margin": 0},
    },
    "linear": {
        "model": "linear",
        "transforms": ["difference", {"kind": "robust", "window": 8}, "min_max"],
        "tune": {"space": {"features.0.lags": [[2], [4]]}},
    },
    "forest": {"model": {"kind": "forest", "trees": 3, "depth": 3}},
    "svm": {"model": {"kind": "svm", "kernel": "linear"}},
    "lstm": {
        "model": {"kind": "lstm", "window": 4, "hidden": 2, "steps": 20, "quantiles": [0.1, 0.9]},
        "label": {"kind": "price", "horizon": 2},
    },
}


def main():
    shutil.rmtree(HERE, ignore_errors=True)
    HERE.mkdir()
    bars = Simulated(periods=170, symbols=2, edge=4).bars()
    bars = bars.with_columns(pl.col(pl.Float64).round(2))
    bars.write_parquet(HERE / "newer.parquet")
    old, pinned = bars.filter(pl.int_range(pl.len()).over("symbol") < 160), {}
    with TemporaryDirectory() as cache:
        places = {"OUTSAMPLE_CACHE": cache, "OUTSAMPLE_LEDGER": str(HERE / "ledger.sqlite")}
        with patch.dict(os.environ, places):
            for name, steps in STUDIES.items():
                run = Study(name=name, **USUAL | steps).run(old, out=HERE / name)
                run.report.unlink()
                for table in (run.folder / "tables").iterdir() if pinned else ():
                    if table.stem not in READ_AGAIN:  # Only the first run keeps all its tables.
                        table.unlink()
                history = predict(run, HERE / "newer.parquet").history
                pinned[name] = history.select("forecast", "position").to_dict(as_series=False)
    (HERE / "predicted.json").write_text(json.dumps(pinned) + "\n")


if __name__ == "__main__":
    main()
