"""Storing and loading models without pickle."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED

from outsample.core.errors import InputError

PLUMBING = {
    "builtins.object",
    "collections.OrderedDict",
    "numpy.dtype",
    "numpy.mean",
    "numpy.median",
    "scipy.interpolate._bsplines.BSpline",
}
# Only here are scikit-learn's functions options of estimators. Others can read files.
SCORE_FUNCTIONS = ("sklearn.feature_selection.", "sklearn.metrics.")
NO_ESTIMATORS = ("test", "externals", "datasets", "_build_utils")


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Each library has errors of its own for a file that it cannot read."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(
            f"The model in {folder} is missing or damaged ({cause}). Run the study again."
        ) from error


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def save_estimator(estimator: Any, path: Path) -> None:
    """Write it in the skops format, which names types and holds no code."""
    import skops.io

    skops.io.dump(estimator, path, compression=ZIP_DEFLATED, compresslevel=1)


def load_estimator(path: Path, trusted: Collection[str] = ()) -> Any:
    """Types beyond scikit-learn's own must be `trusted` by name, since their code will run."""
    import skops.io

    data = path.read_bytes()
    types = skops.io.get_untrusted_types(data=data)
    if foreign := [name for name in types if name not in trusted and not _is_sklearns(name)]:
        raise InputError(
            f"{path} holds types that are not scikit-learn's own, and loading it would run their "
            f"code: {', '.join(foreign)}. If you trust them, name each with --trust, or in "
            "Python with `trust=[...]`."
        )
    return skops.io.loads(data, trusted=types)


def _is_sklearns(name: str) -> bool:
    """A name is not enough: a module also holds whatever it has imported."""
    module, _, own = name.rpartition(".")
    if not name.startswith("sklearn.") or any(part in module for part in NO_ESTIMATORS):
        return name in PLUMBING
    found = getattr(import_module(module), own)
    at_home = getattr(found, "__module__", None) == module
    return at_home and (isinstance(found, type) or name.startswith(SCORE_FUNCTIONS))
