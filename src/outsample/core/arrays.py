"""Names for NumPy arrays, their distinct values, and the one way that loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile with Numba on first use, and keep the result on disk."""
    import numba

    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def distinct(times: Ints) -> Ints:
    """The different times, in order. Each symbol's are sorted, which a stable sort makes use of."""
    ordered, new = np.sort(times, kind="stable"), np.ones(len(times), np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=new[1:])
    return np.asarray(ordered[new])
