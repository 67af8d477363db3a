"""Market data to an out-of-sample verdict."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from outsample.api import Study, compare
    from outsample.core.errors import InputError
    from outsample.data import read_bars
    from outsample.notebook.labels import plot_labels
    from outsample.notebook.prediction import predict
    from outsample.notebook.run import Run

__all__ = ["InputError", "Run", "Study", "compare", "plot_labels", "predict", "read_bars"]

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "InputError": "core.errors",
    "Run": "notebook.run",
    "Study": "api",
    "compare": "api",
    "plot_labels": "notebook.labels",
    "predict": "notebook.prediction",
    "read_bars": "data",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'outsample' has no attribute '{name}'")
    return getattr(import_module(f"outsample.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
