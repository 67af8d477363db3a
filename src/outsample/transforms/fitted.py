"""Transforms in a row: fitting them, applying them and storing them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Self

import polars as pl
from pydantic import Field, ValidationError

from outsample.core.errors import InputError
from outsample.core.samples import Samples
from outsample.core.step import Step
from outsample.transforms.base import BaseTransform
from outsample.transforms.difference import Differenced
from outsample.transforms.min_max import MinMaxScaled
from outsample.transforms.robust import RobustScaled

FILE = "transforms.json"

AnyChange = Annotated[Differenced | RobustScaled | MinMaxScaled, Field(discriminator="kind")]


class FittedTransforms(Step):
    """What a study's transforms learned from one fit's training rows."""

    changes: tuple[AnyChange, ...] = ()
    """In the order in which they are applied."""

    @property
    def history(self) -> int:
        """The bars that one value reads, its own among them."""
        return 1 + sum(change.history - 1 for change in self.changes)

    def apply(self, samples: Samples) -> Samples:
        """Features are found by name, so the samples may be of other bars."""
        for change in self.changes:
            samples = change.apply(samples)
        return samples

    def tables(self) -> dict[str, pl.DataFrame]:
        each = [change.tables() for change in self.changes]
        names = {name for tables in each for name in tables}
        return {name: pl.concat(own[name] for own in each if name in own) for name in names}

    @property
    def stored(self) -> bytes:
        return f"{self.model_dump_json(indent=2)}\n".encode()

    def save(self, folder: Path) -> None:
        (folder / FILE).write_bytes(self.stored)

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / FILE).read_bytes())
        except (OSError, ValidationError) as error:
            raise InputError(
                f"{folder / FILE} is missing or damaged. Run the study again."
            ) from error


def fit_transforms(
    steps: Iterable[BaseTransform], train: Samples
) -> tuple[FittedTransforms, Samples]:
    """Each step learns from `train.rows`, as the steps before it left them."""
    changes = []
    for step in steps:
        changes.append(step.fit(train))
        train = changes[-1].apply(train)
    return FittedTransforms.model_validate({"changes": changes}), train
