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
        ("split: {test: 2023-02-29}", "line 2: not valid YAML: '2023-02-29': day"),
        ("seed: !!int ''", "line 2: not valid YAML: a study takes no tags"),
        ("label:\n\thorizon: 3", "Indent with spaces, not tabs"),
        ("seed:\N{NO-BREAK SPACE}1\nmodel: linear", "Line 2 has a no-break space"),
        ("[a]: 1", "a key is in brackets"),
        ("features: &a [*a]", "an alias is inside what it stands for"),
        ('name: "\\ud800"', "an escape stands for no character"),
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


def test_a_change_reaches_only_its_own_place():
    text = "data: a.csv\nfeatures: [{kind: returns, lags: &a [1]}, {kind: volume_change, lags: *a}]"
    model = {"kind": "linear"}
    study = load(text, changes={"features.0.lags.0": 2, "model": model, "model.penalty": 3})
    assert [step.lags for step in study.features] == [(2,), (1,)]
    assert (study.model.penalty, model) == (3, {"kind": "linear"})


def test_a_short_form_that_was_set_takes_options():
    study = load("data: a.csv", changes={"model": "Linear", "model.penalty": 2})
    assert (study.model.kind, study.model.penalty) == ("linear", 2)


def test_kinds_are_in_any_case_but_params_stay_as_written():
    feature = "{kind: Python, function: 'a:b', params: {kind: EMA, at: 1:30.5, by: -010}}"
    (step,) = load(f"data: a.csv\nfeatures: [{feature}]").features
    assert step.params == {"kind": "EMA", "at": "1:30.5", "by": "-010"}


def test_a_merged_key_may_be_given_again():
    first, second = "&a {kind: ulcer, period: 5}", "&b {<<: *a, period: 6}"
    study = load(f"data: a.csv\nfeatures: [{{kind: rank, of: [{first}, {second}]}}, {{<<: *b}}]")
    assert study.features[1].period == 6


def test_a_tilde_may_start_a_name(tmp_path):
    assert load("data: ~old.csv").data.path == tmp_path / "studies" / "~old.csv"
