"""Features that users write themselves."""

import hashlib
import sys
import traceback
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from runpy import run_path
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import Field, field_serializer, field_validator
from pydantic_core import to_jsonable_python

from outsample.core.bars import each_symbol
from outsample.core.columns import numeric_column
from outsample.core.errors import InputError, suggest
from outsample.core.step import StudyPath
from outsample.features.base import BaseFeature


class Python(BaseFeature):
    """A function from one symbol's bars (Polars) to a series, frame, array or expression."""

    kind: Literal["python"] = "python"
    function: str | Callable[..., Any]
    """`module:name`, or in Python the function itself."""
    params: dict[str, Any] = {}
    """Keyword arguments for it."""
    folder: StudyPath = Field(Path(), validate_default=True)
    """Where to look for the module before the installed ones: beside the study by default."""

    @field_validator("function")
    @classmethod
    def _check_spelling(cls, function: Any) -> Any:
        if isinstance(function, str) and not all(function.partition(":")):
            raise ValueError(f"write '{function}' as module:name, such as mine:spread.")
        return function

    @field_serializer("function")
    def _by_name(self, _: Any) -> str:
        return self.title

    @field_serializer("params", when_used="json")
    def _as_json(self, params: dict[str, Any]) -> Any:
        """An array or a series is written as a list, and any other object as its type."""
        return to_jsonable_python(params, fallback=_plain, inf_nan_mode="constants")

    @property
    def source_hash(self) -> str | None:
        """Of its module's file, where that lies in `folder`."""
        file = self._file
        return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else None

    @property
    def _file(self) -> Path:
        return self.folder / f"{self.title.partition(':')[0].removesuffix('.py')}.py"

    @property
    def title(self) -> str:
        if isinstance(self.function, str):
            return self.function
        name = getattr(self.function, "__name__", type(self.function).__name__)
        return f"{self.function.__module__}:{name}"

    def load(self) -> Callable[..., Any]:
        """The function, read afresh so that an edit to its file takes effect."""
        if not isinstance(self.function, str):
            return self.function
        module, _, name = self.function.partition(":")
        module, file = module.removesuffix(".py"), self._file
        sys.path.insert(0, str(self.folder))
        try:
            names = run_path(str(file)) if file.is_file() else vars(import_module(module))
        except Exception as error:
            cause = _describe(error, file)
            if isinstance(error, ModuleNotFoundError) and error.name == module:
                cause = f"there is no such file, and no installed module. Define '{name}' there."
            raise InputError(f"Cannot load feature '{self.title}' from {file}: {cause}") from error
        finally:
            sys.path.remove(str(self.folder))
        functions = {key: value for key, value in names.items() if callable(value)}
        if name not in functions:
            raise InputError(f"{module} has no function '{name}'. {suggest(name, functions)}")
        return functions[name]  # type: ignore[no-any-return]

    def _of_bars(self, bars: pl.DataFrame) -> pl.DataFrame:
        function = self.load()
        parts = [self._call(function, part) for part in each_symbol(bars)]
        return pl.concat(parts, how="diagonal")

    def _call(self, function: Callable[..., Any], bars: pl.DataFrame) -> pl.DataFrame:
        try:
            frame = self._as_frame(function(bars.clone(), **self.params), bars)
        except Exception as error:
            code = getattr(function, "__code__", None)
            cause = _describe(error, Path(code.co_filename if code else ""))
            raise InputError(f"Feature '{self.title}' failed: {cause}") from error
        if frame.height != bars.height:
            raise InputError(
                f"Feature '{self.title}' gave {frame.height:,} rows for {bars.height:,} bars. "
                "Return one row for each bar, with nulls for the warm-up."
            )
        if "time" in frame.columns and not frame["time"].equals(bars["time"]):
            raise InputError(f"Feature '{self.title}' reordered the bars. Keep their order.")
        names = [name for name in frame.columns if name not in ("symbol", "time", "end")]
        return pl.DataFrame([numeric_column(frame, name) for name in names])

    def _as_frame(self, result: Any, bars: pl.DataFrame) -> pl.DataFrame:
        if result is None:
            raise TypeError("it returned nothing")
        if isinstance(result, pl.Expr):
            result = bars.select(result)
        if isinstance(result, pl.LazyFrame):
            result = result.collect()
        named = isinstance(result, dict | pl.Series) or hasattr(result, "columns")
        frame = pl.DataFrame(result if named else np.asarray(result, dtype=float))
        if frame.width == 1:  # an expression's own name is just that of its first input
            frame.columns = [self.title.partition(":")[2]]
        return frame


def _plain(value: Any) -> Any:
    listed = getattr(value, "tolist", None) or getattr(value, "to_list", None)
    return listed() if listed else f"<{type(value).__qualname__}>"


def _describe(error: Exception, file: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if Path(frame.filename) == file]
    place = f" ({file.name}, line {lines[-1]})" if lines else ""
    return f"{type(error).__name__}: {error}{place}"
