from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from outsample import InputError, Study
from outsample.core.bars import basket_weights
from outsample.data import Data, read_bars, write_bars
from outsample.data.digits import from_numbers, whole_epochs
from outsample.data.origin import Origin
from outsample.data.tables import file_table

START = 1_609_459_200  # 2021-01-01
DETAILS = "Asset_ID,Weight,Asset_Name\n2,1.0,Alpha Coin Classic\n0,3.0,Gamma\n10,4.0,Beta\n"
NAMES = {2: "Alpha Coin Classic", 0: "Gamma", 10: "Beta"}


def contest(minutes=300):
    """One asset lists late, one stops early, and each misses its own minutes."""
    rng = np.random.default_rng(1)
    spans = {2: (0, minutes), 0: (minutes // 3, minutes), 10: (0, minutes // 2)}
    parts = []
    for asset, span in spans.items():
        times = START + 60 * np.arange(*span)
        close = 50 * np.exp(rng.normal(0, 0.001, len(times)).cumsum())
        prices = {"Open": close, "High": close + 0.01, "Low": close - 0.01, "Close": close}
        rest = {"Volume": close / 7, "VWAP": close, "Target": rng.normal(0, 0.01, len(times))}
        part = pl.DataFrame({"timestamp": times, "Asset_ID": asset, "Count": 3.0} | prices | rest)
        parts.append(part.filter(rng.random(len(times)) > 0.05))
    return pl.concat(parts).sort("timestamp", maintain_order=True)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "contest").mkdir()
    (tmp_path / "contest/asset_details.csv").write_text(DETAILS)
    contest().write_csv(tmp_path / "contest/train.csv")
    return tmp_path / "contest"


@pytest.mark.parametrize("minutes", [300, 9000])
def test_the_contests_files_agree_with_pandas(folder, minutes):
    rows = contest(minutes)
    rows[5, "VWAP"], rows[rows.height - 5, "VWAP"] = np.inf, -np.inf
    cut = rows.height * 3 // 4
    train = rows[:cut].with_columns(Target=pl.when(pl.row_index() < cut - 30).then("Target"))
    train.write_csv(folder / "train.csv")
    rows[cut - 60 :].write_csv(folder / "supplemental_train.csv")
    (folder / "example_sample_submission.csv").write_text("group_num,row_id,Target\n0,0,0\n")

    plain = rows.to_dict(as_series=False)
    plain = pd.DataFrame(plain).merge(pd.read_csv(folder / "asset_details.csv"))
    plain = plain.sort_values(["Asset_Name", "timestamp"]).replace([np.inf, -np.inf], np.nan)
    market = Data(path=folder).load()
    assert market.bars["symbol"].to_list() == plain["Asset_Name"].tolist()
    assert market.bars["time"].dt.epoch("s").to_list() == plain["timestamp"].tolist()
    same = {"close": "Close", "vwap": "VWAP", "Target": "Target", "basket_weight": "Weight"}
    for ours, theirs in same.items():
        np.testing.assert_array_equal(market.bars[ours].to_numpy(), plain[theirs])
    assert sum("infinite VWAP of 1 row" in note for note in market.notes) == 2
    assert_frame_equal(read_bars(sorted(folder.glob("[ast]*"))), market.bars)


def test_details_beside_the_training_file_are_found_and_watched(folder):
    contest(3000).with_columns(Target=None).write_csv(folder / "train.csv")
    bars = read_bars(folder / "train.csv")
    assert basket_weights(bars) == {"Alpha Coin Classic": 1 / 8, "Beta": 4 / 8, "Gamma": 3 / 8}
    assert bars["Target"].dtype == pl.Float64
    assert bars["Target"].is_null().all()
    (folder / "asset_details.csv").write_text(DETAILS.replace("4.0", "0.0"))
    assert basket_weights(read_bars(folder / "train.csv"))["Gamma"] == 3 / 4
    assert basket_weights(read_bars(folder, symbol="Gamma")) == {"Gamma": 1}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("10,4", "11,4", "column 'Asset_ID': '10' is not in asset_details.csv"),
        ("Beta", "Gamma", "row 3, column 'Asset_Name'"),
        ("3.0", "-3.0", "row 2, column 'Weight'"),
        ("Weight", "Size", "no 'Weight' column"),
    ],
)
def test_bad_details_are_refused(folder, old, new, message):
    (folder / "asset_details.csv").write_text(DETAILS.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_bars(folder)


def test_the_real_details_name_the_real_rows(market_data):
    real = market_data / "multi_asset/gresearch"
    details = pd.read_csv(real / "asset_details.csv").set_index("Asset_Name")["Weight"]
    assert basket_weights(read_bars(real)) == pytest.approx((details / details.sum()).to_dict())


@pytest.mark.parametrize("minutes", [300, 9000])
def test_neither_the_order_of_rows_nor_the_form_of_the_files_matters(tmp_path, minutes):
    rows = contest(minutes).with_columns(pl.col("Asset_ID").replace_strict(NAMES))
    rows.write_csv(tmp_path / "long.csv")
    first = Data(path=tmp_path / "long.csv").load()
    shuffled = rows.sample(fraction=1, shuffle=True, seed=2)
    shuffled.write_csv(tmp_path / "long.csv")
    second = Data(path=tmp_path / "long.csv").load()
    assert (first.sessions, first.notes) == (second.sessions, second.notes)
    shuffled.write_parquet(tmp_path / "long.parquet")
    (tmp_path / "each").mkdir()
    for (name,), own in shuffled.group_by("Asset_ID"):
        own.drop("Asset_ID").write_csv(tmp_path / f"each/{name}.csv")
    for bars in (second.bars, *map(read_bars, (tmp_path / "long.parquet", tmp_path / "each"))):
        assert_frame_equal(bars, first.bars, check_exact=True)
    assert set(basket_weights(first.bars).values()) == {1 / 3}


def test_stated_weights_come_first_and_survive_resampling_and_writing(folder, tmp_path):
    weights = {"Alpha Coin Classic": 2, "Beta": 0, "Gamma": 6, "Not listed": 5}
    write_bars(read_bars(folder, weights=weights, every="5m"), tmp_path / "bars.csv")
    assert list(basket_weights(read_bars(tmp_path / "bars.csv")).values()) == [0.25, 0, 0.75]


def test_bad_weights_are_refused(folder):
    for weights, message in (
        ({"Alpha Coin Classic": 1, "Beta": 1, "Gama": 1}, "none for 'Gamma'.*mean 'Gama'"),
        (dict.fromkeys(NAMES.values(), 0), "weight of 0"),
        ({"Beta": -1}, "weights: .*greater than or equal to 0"),
    ):
        with pytest.raises(InputError, match=message):
            read_bars(folder, weights=weights)
    with pytest.raises(InputError, match="must hold one number"):
        read_bars(contest().with_columns(basket_weight="Close"))


def test_skipped_spans_are_in_utc_and_include_their_last_date():
    frame = contest(5 * 1440)
    untouched = frame.clone()
    skip = [
        {"start": "2021-01-02", "end": "2021-01-03"},
        {"start": "2021-01-04T19:00+09:00", "end": "2021-01-04 11:00"},
    ]
    time = pl.col("time")
    hour = time.dt.truncate("1h") == datetime(2021, 1, 4, 10, tzinfo=UTC)
    expected = read_bars(frame).filter(~time.dt.day().is_in([2, 3]), ~hour)
    assert_frame_equal(read_bars(frame, skip=skip), expected)
    assert_frame_equal(frame, untouched)
    with pytest.raises(InputError, match="no bars outside"):
        read_bars(frame, skip=[{"start": "2020-01-01", "end": "2022-01-01"}])
    with pytest.raises(InputError, match="Swap them"):
        read_bars(frame, skip=[{"start": "2021-01-03", "end": "2021-01-02"}])


def test_other_data_is_not_filtered_by_the_sources_symbols(folder, tmp_path):
    study = tmp_path / "study.yaml"
    study.write_text("data: {source: {kind: binance, symbol: [BTCUSDT], start: 2024-01-01}}")
    assert Study.load(study, data=folder).data.load().bars["symbol"].n_unique() == 3


@pytest.mark.parametrize(
    ("column", "cell", "typed"),
    [
        ("Target", "1e-3", True),
        ("Target", "N/A", True),
        ("Close", "nan", True),
        ("Target", "high", False),
        ("Volume", "1,234.5", False),
        ("timestamp", f"{START + 60 * 9000}.0", False),
    ],
)
def test_a_long_file_reads_as_its_text_does(tmp_path, column, cell, typed):
    text = contest(9000).cast(pl.String).with_columns(Asset_ID="00" + pl.col("Asset_ID"))
    text[text.height - 1, column] = cell
    text.write_csv(file := tmp_path / "long.csv")
    assert (file_table(file, Origin("long.csv"), {})["Open"].dtype == pl.Float64) == typed
    assert_frame_equal(read_bars(file), read_bars(text), check_exact=True)


def test_a_bad_cell_deep_in_a_long_file_is_named(tmp_path):
    text = contest(9000).cast(pl.String)
    text[15_000, "Close"] = "oops"
    text.write_csv(tmp_path / "long.csv")
    with pytest.raises(InputError, match="row 15001, column 'Close': 'oops'"):
        read_bars(tmp_path / "long.csv")


@pytest.mark.parametrize("unit", [1, 10**3, 10**6, 10**9])
def test_whole_epochs_agree_with_their_text(unit):
    epochs = pl.Series("time", (START + 60 * np.arange(20_000)) * unit)
    assert whole_epochs(epochs).equals(from_numbers(epochs.cast(pl.String)))
    for stray in (START * (1000 if unit == 1 else 1), 4 * START * unit):
        assert whole_epochs(epochs.clone().scatter(7, stray)) is None


def test_compact_dates_are_no_epochs():
    minutes = pl.datetime_range(datetime(2018, 3, 1), datetime(2018, 3, 20), "1m", eager=True)
    assert whole_epochs(minutes.dt.strftime("%y%m%d%H%M").cast(pl.Int64)) is None
