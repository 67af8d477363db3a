"""Names for NumPy arrays, and the one way that loops over them are compiled."""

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
