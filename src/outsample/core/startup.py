"""Starting a process of our own quickly. A user's process, such as a notebook, is left as it is."""

import atexit
import gc
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

# LightGBM and TA-Lib load these if they can, which takes a second. Only a user's code needs that.
OPTIONAL = ("pandas", "pyarrow", "sklearn")


def collect_garbage_rarely() -> None:
    """Most of a short process's objects come from imports, and live until it ends."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def import_lean(library: str) -> None:
    hidden = [name for name in OPTIONAL if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        with suppress(ImportError):  # Then it is imported as usual, when it is needed.
            import_module(library)
    finally:
        for name in hidden:
            del sys.modules[name]


@contextmanager
def no_widget_warning() -> Iterator[None]:
    """Importing Optuna or SHAP in a notebook warns about progress bars that we never show."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress not found")
        yield


def import_for(study: str) -> None:
    """What a study's YAML names, if none of the user's code will run."""
    if "kind: python" not in study and "kind: sklearn" not in study:
        for kind, library in {"lightgbm": "lightgbm", "indicator": "talib"}.items():
            if f"kind: {kind}" in study:
                import_lean(library)
