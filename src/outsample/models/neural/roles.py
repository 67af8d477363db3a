"""Which of a transformer's inputs are past, known in advance, or a symbol's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from outsample.core.columns import looks_ahead
from outsample.core.errors import InputError, suggest


@dataclass(frozen=True)
class Roles:
    """Places among the inputs."""

    past: list[int]
    known: list[int]
    """Each step's variables in turn. The place past the last stands for one that is missing."""
    static: list[int]
    names: dict[str, list[str]]

    @classmethod
    def of(cls, names: Sequence[str], static: Sequence[str], steps: int) -> Self:
        for name in static:
            if name not in names[1:]:
                raise InputError(
                    f"model.static: there is no feature '{name}'. {suggest(name, names[1:])}"
                )
        own = [place for place, name in enumerate(names) if name in static]
        ahead = {}
        for place, name in enumerate(names):
            stem, step = looks_ahead(name)
            if step and place not in own and (steps == 1 or step <= steps):
                # One forecast for several bars takes what is known of each of them.
                ahead[(name, 1) if steps == 1 else (stem, step)] = place
        stems = list(dict.fromkeys(stem for stem, _ in ahead))
        known = [ahead.get((stem, n + 1), len(names)) for n in range(steps) for stem in stems]
        past = sorted({*range(len(names))} - {*own, *known})
        named = {
            "past": [names[n] for n in past],
            "known": stems,
            "static": [names[n] for n in own],
        }
        return cls(past, known, own, named)
