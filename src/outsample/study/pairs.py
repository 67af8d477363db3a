"""Refusing, when a study is loaded, steps that make no sense together."""

from typing import TYPE_CHECKING, get_args

from outsample.core.scores import AmountScore, ClassScore, TradingScore
from outsample.features import Outside, unwrapped
from outsample.labels import Price
from outsample.labels.weights import TValue
from outsample.models import Given, SequenceLSTM
from outsample.models.checkpoints import Monitored
from outsample.models.neural import Network

if TYPE_CHECKING:
    from outsample.study.schema import Plan


def check_pairs(plan: "Plan") -> None:
    _check_inputs(plan)
    _check_model(plan)
    _check_trading(plan)


def suited_scores(plan: "Plan") -> tuple[str, ...]:
    scores = get_args(ClassScore if plan.label.classes else AmountScore) + get_args(TradingScore)
    return tuple(name for name in scores if name != "pinball" or plan.quantiles)


def _check_inputs(plan: "Plan") -> None:
    plan.label.check_forecastable()
    if not plan.features and plan.needs_features:
        raise ValueError(f"model '{plan.model.kind}' needs at least one feature.")
    for step in unwrapped(plan.features):
        if isinstance(step, Outside):
            step.check_joined(series.columns for series in plan.data.series)
    if isinstance(plan.model, Given) and (plan.weights or plan.select or plan.tune):
        raise ValueError("model 'given' fits nothing: remove 'weights', 'select' and 'tune'.")
    if isinstance(plan.model, Given) and plan.transforms:
        raise ValueError("model 'given' reads no features: remove 'transforms'.")
    if plan.transforms and not plan.features:
        raise ValueError("'transforms' change features. Add some, or remove them.")
    if TValue() in plan.weights and plan.label.kind != "trend_scan":
        raise ValueError("weight 't_value' needs the label 'trend_scan', which has a t.")


def _check_model(plan: "Plan") -> None:
    model, label = plan.model, plan.label
    if plan.quantiles and label.classes:
        raise ValueError(
            f"model.quantiles are of an amount, but label '{label.kind}' gives classes. "
            "Remove them, or choose another label."
        )
    wanted = (getattr(model, "monitor", None), plan.tune and plan.tune.objective)
    if "pinball" in wanted and not plan.quantiles:
        raise ValueError(
            f"'pinball' scores quantiles, but model '{model.kind}' gives none. "
            "Use a network with model.quantiles, or choose another score."
        )
    if isinstance(model, Monitored) and model.monitor not in (
        suited := ("loss", *suited_scores(plan))
    ):
        raise ValueError(
            f"model.monitor: '{model.monitor}' does not suit label '{label.kind}'. "
            f"Use one of {', '.join(suited)}."
        )
    feeds_back = isinstance(model, SequenceLSTM) and (model.generate or model.sampling != "none")
    if feeds_back and not isinstance(label, Price):
        raise ValueError(
            "model 'sequence_lstm' can read its own output only on the label 'price'. "
            "Choose that label, or remove 'sampling' and 'generate'."
        )
    if isinstance(model, Network) and "shap" in plan.importance:
        raise ValueError(
            f"importance 'shap' explains single rows, but model '{model.kind}' reads windows. "
            "Use 'mda'."
        )
    if (
        not plan.features
        and (plan.select or "mda" in plan.importance)
        and not isinstance(model, Given)
    ):
        raise ValueError("'select' and importance 'mda' need features. Add some, or remove them.")


def _check_trading(plan: "Plan") -> None:
    plan.rule.refuse_unsuited(plan.forecast_kind, plan.quantiles)
    if plan.rule.kind == "rank" and plan.backtest.weights:
        raise ValueError("rule 'rank' sizes its own positions: remove backtest.weights.")
    if plan.rule.kind == "rank" or plan.label.hedged:
        plan.backtest.refuse_units()
