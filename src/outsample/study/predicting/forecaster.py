"""One of a run's fits, loaded to forecast other bars."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from outsample.core.arrays import Floats, Ints
from outsample.core.errors import InputError
from outsample.core.samples import Samples
from outsample.data import Market
from outsample.labels import Column, ForwardReturn, Price
from outsample.models import Fitted, Given, PerSymbol
from outsample.study.given import given_values
from outsample.study.loading import load_plan
from outsample.study.manifest import refuse_altered
from outsample.study.problem import Problem, pose
from outsample.study.run import Run
from outsample.study.schema import Plan
from outsample.study.variants import vary
from outsample.transforms import FittedTransforms


@dataclass(frozen=True)
class Forecaster:
    study: Plan
    """As it was written."""
    plan: Plan
    """With the options that tuning chose for this fit."""
    transforms: FittedTransforms
    model: Fitted | None
    """None for a supplied forecast."""

    @classmethod
    def load(cls, run: Run, fit: str, trust: Collection[str]) -> Self:
        files, folder = run.summary["files"], run.folder / "models" / fit
        refuse_altered(run.folder, "study.yaml", files)
        study = plan = load_plan(Plan, run.folder / "study.yaml", None, {"tune": None})
        if isinstance(study.model, Given):
            return cls(study, plan, FittedTransforms(), None)
        refuse_altered(run.folder, f"models/{fit}", files)
        if f"models/{fit}/tuned.json" in files:
            plan = vary(study, json.loads((folder / "tuned.json").read_bytes()))
        assert not isinstance(plan.model, Given)
        if plan.model.scope == "per_symbol":
            unplaced = dict.fromkeys(run.summary["data"]["symbols"], range(0))
            model: Fitted = PerSymbol.load(plan.model, folder, unplaced, trust)
        else:
            model = plan.model.load(folder, trust)
        return cls(study, plan, FittedTransforms.load(folder), model)

    @property
    def history(self) -> int:
        """The bars of features that one forecast reads."""
        model = self.plan.model
        own = model.delay + 1 if isinstance(model, Given) else model.history
        return own + self.transforms.history - 1

    def pose(self, market: Market) -> Problem:
        """A label is worked out only where forecasts or orders read some part of it."""
        plan, label = self.plan, self.plan.label
        if self.study.label.hedged:  # A run hedges by the study's own label, whatever is tuned.
            label = self.study.label
        elif not (label.follows or isinstance(label, Price | Column)):
            label = ForwardReturn()
        if isinstance(label, Column) and label.name.lower() not in map(
            str.lower, market.bars.columns
        ):
            unknown = pl.lit(None, pl.Float64).alias(label.name)
            market = replace(market, bars=market.bars.with_columns(unknown))
        problem = pose(plan.model_copy(update={"label": label}), market)
        return replace(
            problem, plan=plan, samples=replace(problem.samples, classes=plan.label.classes)
        )

    def inputs(self, problem: Problem, rows: Ints) -> Samples:
        """These rows with the features that the model takes. Other bars may have been left out."""
        samples, needed = problem.samples.at(rows), self.model.names if self.model else ()
        changed = [name for change in self.transforms.changes for name in change.names]
        if absent := [name for name in (*needed, *changed) if name not in samples.all_names]:
            raise InputError(
                f"The model reads the feature '{absent[0]}', which this data does not give. "
                "Give it the run's symbols, columns and outside series."
            )
        if samples.shared is None:  # Shared features are transformed on the clock of all symbols.
            samples = samples.with_history(self.history)
        return self.transforms.apply(samples).named(needed)

    def outputs(self, problem: Problem, rows: Ints) -> Floats:
        """For each symbol's last so many rows. NaN where there is no forecast."""
        if isinstance(self.plan.model, Given):
            return given_values(self.plan.model, problem)[rows]
        model, inputs = self.model, self.inputs(problem, rows)
        if isinstance(model, PerSymbol):
            spans = inputs.spans()
            own = {symbol: model.models[symbol] for symbol in spans if symbol in model.models}
            if not own:
                raise InputError(
                    f"The run has no model for {inputs.symbols[0]}, which had too few rows to "
                    "train on. Run the study again on more data."
                )
            model = PerSymbol(spans, own)
        assert model is not None
        return model.forecast(inputs)
