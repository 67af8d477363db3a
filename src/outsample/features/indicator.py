"""TA-Lib's indicators."""

from typing import Any, Literal, Self

import numpy as np
import polars as pl
from pydantic import PositiveInt, model_validator

from outsample.core.bars import floats
from outsample.core.errors import InputError, suggest
from outsample.features.base import SymbolFeature, numeric_column


class Indicator(SymbolFeature):
    """A TA-Lib function. Each of its outputs is a feature."""

    kind: Literal["indicator"] = "indicator"
    name: str
    """The function, such as `rsi` or `macd`."""
    period: PositiveInt | None = None
    """Its `timeperiod`."""
    params: dict[str, int | float] = {}
    """Its other parameters, by TA-Lib's names."""
    column: str = "close"
    """What it reads in place of the close."""

    @model_validator(mode="after")
    def _check_with_talib(self) -> Self:
        self._function()
        return self

    @property
    def _settings(self) -> dict[str, int | float]:
        return ({"timeperiod": self.period} if self.period else {}) | self.params

    def _function(self) -> Any:
        import talib.abstract

        known = [name.lower() for name in talib.get_functions()]
        if self.name.lower() not in known:
            raise InputError(f"there is no indicator '{self.name}'. {suggest(self.name, known)}")
        function = talib.abstract.Function(self.name)
        defaults = function.parameters
        for key, value in self._settings.items():
            if key not in defaults:
                advice = suggest(key, defaults) if defaults else "It takes none."
                raise InputError(f"{self.name} has no parameter '{key}'. {advice}")
            if abs(value) >= 2**31 or type(defaults[key])(value) != value:
                raise InputError(f"{self.name} cannot take {key} = {value}.")
        function.set_parameters({k: type(defaults[k])(v) for k, v in self._settings.items()})
        if function.lookback < 0:
            raise InputError(f"{self.name} cannot take {self._settings}: a value is out of range.")
        return function

    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame:
        function = self._function()
        inputs = {
            name: floats(numeric_column(bars, self.column if name == "close" else name))
            for names in function.input_names.values()
            for name in ([names] if isinstance(names, str) else names)
        }
        # One NaN would spoil a recursive indicator for ever, so it steps over such rows.
        rows = np.flatnonzero(np.logical_and.reduce([np.isfinite(v) for v in inputs.values()]))
        warm = function.lookback
        outputs = np.full((len(function.output_names), bars.height), np.nan)
        if len(rows) > warm:
            values = np.atleast_2d(function({name: v[rows] for name, v in inputs.items()}))
            outputs[:, rows[warm:]] = values[:, warm:]
        outputs[np.isinf(outputs)] = np.nan
        return pl.DataFrame(dict(zip(self._names(function.output_names), outputs, strict=True)))

    def _names(self, outputs: list[str]) -> list[str]:
        read = [] if self.column == "close" else [self.column]
        stem = "_".join([self.name.lower(), *read, *map(str, self._settings.values())])
        return [stem] if len(outputs) == 1 else [f"{stem}_{output}" for output in outputs]
