from pathlib import Path

import pytest

from outsample import InputError, Study


def load(text, **options):
    Path("studies").mkdir(exist_ok=True)
    Path("studies/mine.yaml").write_text(text, encoding="utf-8")
    return Study.load("studies/mine.yaml", **options)


def test_only_data_is_needed_and_its_path_is_beside_the_study(tmp_path):
    study = load("data: prices.csv\nfeatures:\n")
    assert (study.name, study.data.path) == ("mine", tmp_path / "studies" / "prices.csv")
    assert (study.model.kind, study.split.kind) == ("lightgbm", "walk_forward")


def test_changes_reach_default_steps_and_list_items():
    changes = {"label.horizon": 3, "features.0.lags": [7], "model.penalty": 2}
    study = load("data: a.csv\nmodel: linear\nfeatures: [{kind: returns}]", changes=changes)
    assert (study.label.horizon, study.features[0].lags, study.model.penalty) == (3, (7,), 2)


def test_other_data_replaces_the_source_and_its_dates(tmp_path):
    text = "data: {source: {kind: simulated}, start: 2020-01-01, every: 1w}"
    data = load(text, data="b.csv").data
    assert (data.path, data.source, data.start, data.every) == (
        tmp_path / "b.csv",
        None,
        None,
        "1w",
    )


@pytest.mark.parametrize("symbol", ["000001", "600519", "ON", "0700"])
def test_symbols_stay_as_written(symbol):
    assert load(f"data: {{path: a.csv, symbol: {symbol}}}").data.symbol == symbol


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modle: linear", "unknown key 'modle'. Did you mean 'model'?"),
        ("label: {horizn: 3}", "label: unknown key 'horizn'. Did you mean 'horizon'?"),
        ("model: {kind: lightgmb}", "model: there is no kind 'lightgmb'. Did you mean 'lightgbm'?"),
        ("features: [{lags: [1]}]", "features.0: it needs a 'kind'"),
        (
            "features: [{kind: returns, lags: [0]}]",
            "features.0.lags.0: it should be greater than 0",
        ),
        ("features: [{kind: returns, lags: 3}]", "it should be a list"),
        ("features: []", "needs at least one feature"),
        ("model: given", "model: it needs 'column'"),
        ("rule: position", "rule 'position' takes a position or a probability"),
        ("seed: 1\nseed: 2", "line 3: not valid YAML: 'seed' is given twice"),
        ("label: [", "not valid YAML"),
        ("backtest: {fee_bps: .nan}", "backtest.fee_bps"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(InputError) as caught:
        load(f"data: a.csv\n{text}")
    assert "mine.yaml" in str(caught.value)
    assert message in str(caught.value)


def test_a_price_file_is_not_a_study():
    with pytest.raises(InputError, match="outsample init"):
        load("Date,Close\n2024-01-02,1\n")
