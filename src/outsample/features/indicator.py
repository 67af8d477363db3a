"""TA-Lib's indicators."""

from typing import Any, Literal, Self

import numpy as np
import polars as pl
from pydantic import PositiveInt, model_validator

from outsample.core.arrays import Floats
from outsample.core.bars import floats
from outsample.core.columns import numeric_column
from outsample.core.errors import InputError, suggest
from outsample.features.base import SymbolFeature, over_gaps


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
    output: str | None = None
    """The one output to keep, by TA-Lib's name, such as `macdhist`. By default, all."""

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
        if self.output is not None and self.output not in function.output_names:
            advice = suggest(self.output, function.output_names)
            raise InputError(f"{self.name} has no output '{self.output}'. {advice}")
        return function

    def _of_symbol(self, bars: pl.DataFrame) -> pl.DataFrame:
        function = self._function()
        reads = [
            name
            for names in function.input_names.values()
            for name in ([names] if isinstance(names, str) else names)
        ]

        def call(*inputs: Floats) -> Floats:
            warm = function.lookback
            if len(inputs[0]) <= warm:
                return np.full((len(function.output_names), len(inputs[0])), np.nan)
            found = function(dict(zip(reads, inputs, strict=True)))
            outputs = np.atleast_2d(found).astype(float, copy=False)
            outputs[:, :warm] = np.nan  # Functions that give whole numbers warm up with zeros.
            return outputs

        columns = [numeric_column(bars, self.column if name == "close" else name) for name in reads]
        outputs = over_gaps(call, [floats(column) for column in columns])
        return pl.DataFrame(
            pl.Series(self._name(output, several=len(outputs) > 1), values)
            for output, values in zip(function.output_names, outputs, strict=True)
            if self.output in (None, output)
        )

    def _name(self, output: str, several: bool) -> str:
        read = [] if self.column == "close" else [self.column]
        stem = "_".join([self.name.lower(), *read, *map(str, self._settings.values())])
        return f"{stem}_{output}" if several else stem
