"""Estimators to and from their form in a study file: `{estimator: path, params: {}}`."""

import inspect
import math
import re
import sys
from importlib import import_module
from typing import Any

import numpy as np

from outsample.core.errors import InputError, suggest

UNSTORED = "python_object"
# Numbers that YAML or JSON hand back as text.
_FLOAT = re.compile(r"[-+]?(\d+\.?\d*[eE][-+]?\d+|inf)|nan")
_WHOLE = re.compile(r"-?\d+")


def build(estimator: str | type, params: dict[str, Any]) -> Any:
    """A new, unfitted estimator. Nothing is called until it is known to be an estimator class."""
    cls = _estimator_class(estimator)
    known = inspect.signature(cls).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in known.values())
    arguments = {}
    for name, value in params.items():
        if name not in known and not takes_any:
            raise InputError(f"{cls.__name__} has no parameter '{name}'. {suggest(name, known)}")
        as_tuple = isinstance(value, list) and isinstance(_default(cls, name), tuple)
        arguments[name] = tuple(_revive(value)) if as_tuple else _revive(value)
    try:
        return cls(**arguments)
    except TypeError as error:
        raise InputError(f"{error}. Change 'params'.") from error


def recipe(value: Any) -> Any:
    """Estimators, at any depth, become their classes and parameters. What they learnt is lost."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        cls, params = type(value), value.get_params(deep=False)
        changed = {k: v for k, v in params.items() if v is not _default(cls, k)}
        return {"estimator": _importable_path(cls) or cls, "params": recipe(changed)}
    if isinstance(value, dict):
        return {key: recipe(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return [recipe(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def storable(value: Any) -> Any:
    """A recipe as JSON. What only Python can hold leaves its name, which `build` refuses."""
    if isinstance(value, dict):
        return {str(key): storable(each) for key, each in value.items()}
    if isinstance(value, list):
        return [storable(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    return {UNSTORED: getattr(value, "__qualname__", type(value).__qualname__)}


def _revive(value: Any) -> Any:
    if isinstance(value, list):
        return [_revive(each) for each in value]
    if not isinstance(value, dict):
        return float(value) if isinstance(value, str) and _FLOAT.fullmatch(value) else value
    if UNSTORED in value:
        raise InputError(
            f"{value[UNSTORED]} was a Python object, which a study file cannot hold. "
            "Run this study from Python, or name an estimator by its dotted path."
        )
    if "estimator" in value and set(value) <= {"estimator", "params"}:
        if not isinstance(params := value.get("params", {}), dict):
            raise InputError("write 'params' as {name: value}.")
        return build(value["estimator"], params)
    return {int(k) if _WHOLE.fullmatch(str(k)) else k: _revive(v) for k, v in value.items()}


def _estimator_class(given: Any) -> Any:
    from sklearn.base import BaseEstimator

    found = _import(given) if isinstance(given, str) else _revive(given)
    if not (isinstance(found, type) and issubclass(found, BaseEstimator)):
        raise InputError(
            f"{given!r} is not a scikit-learn estimator class. Name one that derives from "
            "BaseEstimator, such as sklearn.ensemble.ExtraTreesClassifier."
        )
    return found


def _import(path: str) -> Any:
    module, _, name = path.rpartition(".")
    if not module or not all(part.isidentifier() for part in path.split(".")):
        raise InputError(
            f"write '{path}' as a dotted path, such as sklearn.ensemble.ExtraTreesClassifier."
        )
    try:
        found = import_module(module)
    except ImportError as error:
        raise InputError(f"cannot import '{path}': {error}. Mend it, or install that.") from error
    if not hasattr(found, name):
        classes = [each for each in dir(found) if each[0].isupper()]
        raise InputError(f"{module} has no '{name}'. {suggest(name, classes)}")
    return getattr(found, name)


def _importable_path(cls: type) -> str | None:
    """The shortest path to it, since the modules further down are private."""
    parts = cls.__module__.split(".")
    for depth in range(1, len(parts) + 1):
        module = ".".join(parts[:depth])
        if module != "__main__" and getattr(sys.modules.get(module), cls.__name__, None) is cls:
            return f"{module}.{cls.__name__}"
    return None


def _default(cls: type, name: str) -> Any:
    parameter = inspect.signature(cls).parameters.get(name)
    return parameter.default if parameter else inspect.Parameter.empty
