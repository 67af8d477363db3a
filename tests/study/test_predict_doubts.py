from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from markets import simulated

from outsample import Study, predict

BARS = simulated(700).drop("signal")
OTHER = simulated(700, seed=3).with_columns(symbol=pl.lit("OTHER"))


@pytest.fixture
def notes():
    Path("mine.py").write_text("def move(bars):\n    return bars['close'].pct_change()\n")
    OTHER.write_parquet("other.parquet")
    features = [{"kind": "python", "function": "mine:move"}, {"kind": "outside"}]
    data = {"series": [{"path": "other.parquet"}]}
    run = Study(data=data, features=features, model="linear").run(BARS[:600])
    now = BARS["end"][-1] + timedelta(minutes=1)
    return lambda bars: " ".join(predict(run, bars, now=now).notes)


def test_sound_data_raises_no_doubt(notes):
    for doubt in ("missing", "not the run's", "has changed", "out of date"):
        assert doubt not in notes(BARS)


def test_a_hole_is_named(notes):
    assert f"from {BARS['end'][599]:%F}" in notes(pl.concat([BARS[:600], BARS[-1]]))


def test_other_prices_are_named(notes):
    dearer = BARS.with_columns(pl.col("open", "high", "low", "close") * 100)
    assert "not the run's prices" in notes(dearer)


def test_an_edited_feature_is_named(notes):
    Path("mine.py").write_text("def move(bars):\n    return -bars['close'].pct_change()\n")
    assert "mine:move has changed" in notes(BARS)


def test_an_old_series_is_named(notes):
    OTHER[:-6].write_parquet("other.parquet")
    assert "OTHER is out of date" in notes(BARS)
