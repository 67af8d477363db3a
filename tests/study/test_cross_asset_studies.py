import numpy as np
import polars as pl
import pytest
from baskets import ragged
from markets import simulated

from outsample import Study
from outsample.core.errors import InputError
from outsample.features import CrossAsset, compute_features
from outsample.study.audit import audit_supplied
from outsample.study.problem import pose

WIDE = {"kind": "cross_asset", "lags": [2, 20]}
RESIDUAL = {"kind": "residual_return", "horizon": 2, "window": 50}


def posed(bars, **steps):
    study = Study(**steps)
    return pose(study, study.data.load(bars))


@pytest.mark.parametrize("fill", [0, 2])
def test_shared_features_are_held_once_and_read_like_any_others(fill):
    problem = posed(ragged(gaps=0.3), features=[WIDE, {"kind": "returns"}], data={"fill": fill})
    samples = problem.samples
    assert samples.all_features.shape[1] == 3
    assert len(samples.shared) <= 1500
    expected = problem.bars.select("end").hstack(CrossAsset(**WIDE).compute(problem.bars))
    seen = pl.DataFrame(samples.at(np.arange(problem.bars.height)).features, samples.names)
    assert seen.hstack(expected[["end"]]).select("end", *samples.names[3:]).n_unique() <= 1500
    if not fill:
        whole = compute_features(problem.plan.features, problem.bars)
        np.testing.assert_array_equal(samples.features, whole[samples.names][samples.rows])


@pytest.mark.parametrize("form", ["wide", "own"])
def test_each_symbol_waits_only_for_its_own_warm_up(form):
    problem = posed(ragged(gaps=0), features=[WIDE | {"form": form}])
    used = problem.bars[problem.samples.rows]["symbol"].rle().struct.field("len")
    assert (problem.bars["symbol"].rle().struct.field("len") - used).to_list() == [20] * 4


@pytest.mark.parametrize("model", ["linear", {"kind": "forest", "trees": 5}])
def test_the_audit_passes_with_a_late_listing_and_a_halt(model):
    features = [WIDE, {"kind": "rank", "of": WIDE | {"form": "own"}}]
    study = Study(features=features, label=RESIDUAL, model=model, split={"folds": 2})
    assert study.audit(ragged(400)) == []


def followers(lead):
    """B repeats a share of A's move in each of the next two bars."""
    bars = simulated(3000, symbols=3, seed=4)
    moves = np.diff(np.log(bars["close"].to_numpy().reshape(3, -1)), prepend=np.log(100))
    moves[1, 1:] += lead * moves[0, :-1]
    moves[1, 2:] += lead * moves[0, :-2]
    closes = 100 * np.exp(moves.cumsum(axis=1))
    opens = np.hstack([closes[:, :1], closes[:, :-1]])
    prices = {"open": opens, "close": closes}
    prices |= {"high": np.maximum(opens, closes), "low": np.minimum(opens, closes)}
    return bars.with_columns(pl.Series(name, values.ravel()) for name, values in prices.items())


@pytest.mark.parametrize("lead", [0.5, 0])
def test_a_planted_lead_is_found(lead):
    run = Study(
        features=[{"kind": "cross_asset", "lags": [1]}],
        label={"kind": "residual_return", "horizon": 1, "window": 200},
        model={"kind": "linear", "scope": "per_symbol"},
    ).run(followers(lead))
    led = run.forecasts.filter(pl.col("symbol").rank("dense") == 2).drop_nulls("label")
    assert (np.corrcoef(led["forecast"], led["label"])[0, 1] > 0.2) == bool(lead)
    assert (run.summary["verdict"]["result"] == "edge") == bool(lead)


def test_tuning_makes_shared_features_once(monkeypatch):
    made, wide = [], CrossAsset.wide
    monkeypatch.setattr(CrossAsset, "wide", lambda *given: made.append(1) or wide(*given))
    tune = {"space": {"label.horizon": [1, 2, 3], "model.penalty": [1, 10]}}
    Study(features=[WIDE], label=RESIDUAL, model="linear", tune=tune).run(ragged(600))
    assert len(made) <= 3  # for the study's own problem, all its folds' trials, and the final fit's


@pytest.mark.parametrize(
    "inner",
    [
        {"kind": "python", "function": lambda bars: pl.col("close").shift(-1)},
        {"kind": "columns", "names": ["ahead"]},
    ],
)
def test_a_rank_hides_no_leak(inner):
    ahead = (pl.col("close") / pl.col("open")).shift(-1).over("symbol")
    bars = simulated(400, symbols=3).with_columns(ahead=ahead)
    study = Study(features=[{"kind": "rank", "of": inner}])
    leaks = audit_supplied(study, study.data.load(bars))
    assert leaks[0].column in ("<lambda>", "ahead")


def test_the_label_s_column_never_reaches_a_feature():
    column = {"kind": "columns", "names": ["target"], "delay": 1}
    for feature in (column, {"kind": "rank", "of": column}):
        with pytest.raises((InputError, ValueError), match="is the label"):
            Study(label="column", features=[feature])
    peek = {"kind": "python", "function": lambda bars: pl.col("target")}
    with pytest.raises(InputError, match="target"):
        posed(simulated().with_columns(target=0.01), label="column", features=[peek])
