"""A forecast that was made elsewhere."""

from typing import Literal

from pydantic import NonNegativeInt

from outsample.core.step import Step


class Given(Step):
    """Fit nothing: a column of the data is the forecast, and every row is tested."""

    kind: Literal["given"] = "given"
    column: str
    """A column of the data, or of the study's features."""
    delay: NonNegativeInt = 0
    """Use each value this many bars after its row, for data that is published late."""
