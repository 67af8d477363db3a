import numpy as np
import polars as pl
import pytest
from markets import simulated

from outsample import Study
from outsample.study.chain import run_chain
from outsample.transforms import FittedTransforms

FEATURES = [{"kind": "returns", "lags": [1]}, {"kind": "columns", "names": ["level"]}]


def market():
    """The last change in `level` tells the next return, and `level` itself hardly does."""
    bars = simulated(900)
    coming = (bars["close"] / bars["open"] - 1).shift(-1, fill_value=0).to_numpy()
    noise = np.random.default_rng(0).normal(0, 3 * coming.std(), 900)
    return bars.with_columns(level=(coming + noise + coming.std()).cumsum())


def study(**changes):
    steps = {
        "features": FEATURES,
        "label": {"horizon": 1},
        "model": "linear",
        "split": {"folds": 2},
    }
    return Study(**steps | changes)


def chain_of(plan):
    return run_chain(plan, plan.data.load(market()))


def changes_of(fold):
    return FittedTransforms.model_validate_json(fold.fit.files["transforms.json"]).changes


def test_a_run_stores_and_shows_what_was_differenced():
    run = study(transforms=["difference", "min_max"]).run(market())
    changed = run.table("differenced").filter("differenced")
    assert changed.select("fold", "feature").rows() == [(1, "level"), (2, "level")]
    assert "Differenced 1 of 2 features: level" in run.report.read_text()
    for name in ("fold-1", "fold-2", "final"):
        assert FittedTransforms.load(run.folder / "models" / name).changes[0].names == ("level",)
    assert run.forecasts.select(pl.corr("label", "forecast")).item() > 0.2
    kinds = [step.kind for step in Study.load(run.folder / "study.yaml").transforms]
    assert kinds == ["difference", "min_max"]


@pytest.mark.parametrize("scope", ["pooled", "per_symbol"])
def test_neither_the_tail_nor_the_test_is_learnt_from(scope):
    plan = study(transforms="min_max", model={"kind": "lightgbm", "scope": scope})
    level = market()["level"].to_numpy().astype(np.float32)
    for fold in chain_of(plan).folds:
        seen = level[fold.fit.train.rows]
        assert changes_of(fold)[0].bounds["level"] == (seen.min(), seen.max())
        assert level[fold.fit.validation].max() > seen.max()


def test_selection_sees_the_transformed_features():
    plan = study(transforms="difference", select={"kind": "sequential", "keep": 1})
    assert plan.run(market()).table("selected").rows() == [(1, "level"), (2, "level")]


def test_tuning_tells_transforms_apart():
    space = {"transforms.0.names": [["return_1"], ["level"]]}
    for fold in chain_of(study(transforms="difference", tune={"space": space})).folds:
        assert changes_of(fold)[0].names == ("level",)
        assert fold.fit.tables["tuning"]["score"].n_unique() == 2


def test_a_supplied_forecast_takes_no_transforms():
    with pytest.raises(ValueError, match="remove 'transforms'"):
        Study(model={"kind": "given", "column": "level"}, transforms="robust")
