"""The error that users can mend, and help with wording it."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message names the place, the cause and the remedy."""


class LeakError(InputError):
    """A leak so large that no run can be made of it."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest of `choices`, or lists them when none is near."""
    by_lower = {choice.lower(): choice for choice in choices}
    if near := get_close_matches(word.lower(), by_lower, n=1):
        return f"Did you mean '{by_lower[near[0]]}'?"
    names = list(by_lower.values())
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."


def import_extra(module: str, extra: str) -> ModuleType:
    """A module that an optional extra installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise _missing(error.name or module, extra) from None


def require_extra(package: str, extra: str) -> None:
    """Refuse now what would fail later, without the seconds that an import can take."""
    if find_spec(package) is None:
        raise _missing(package, extra)


def _missing(package: str, extra: str) -> InputError:
    from importlib.metadata import requires

    # Naming the extra's packages works whether Outsample came from a clone, a wheel or a URL.
    listed = (line.partition(";") for line in requires("outsample") or ())
    needed = " ".join(f'"{name.strip()}"' for name, _, marker in listed if extra in marker)
    return InputError(
        f"This needs {package}, which comes with the '{extra}' extra. "
        f"To add it, run `pip install {needed}`."
    )
