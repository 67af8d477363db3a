"""The search loop: ask for a whole batch, attempt what is new in it, and tell it in order."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import product

import numpy as np
import optuna
from optuna.samplers import BaseSampler
from optuna.trial import TrialState

from outsample.search.attempts import Attempt
from outsample.search.space import Settings, Space, draw, grid_axes

AttemptBatch = Callable[[list[Settings], list[Attempt], int], Iterable[Attempt]]
"""From new settings, earlier attempts and the draws so far: an attempt for each, in order."""


def run_batches(
    space: Space, study: optuna.Study, batches: list[range], attempt_batch: AttemptBatch
) -> list[list[Attempt]]:
    """Each batch's draws. A setting that is drawn again gets the attempt already made."""
    made: dict[str, Attempt] = {}  # By repr, since a choice may have no hash.
    results = []
    for batch in batches:
        trials = [study.ask() for _ in batch]
        drawn = [draw(trial, space) for trial in trials]
        keys = list(map(repr, drawn))
        new = {key: settings for key, settings in zip(keys, drawn, strict=True) if key not in made}
        attempts = attempt_batch(list(new.values()), list(made.values()), batch.start)
        made |= zip(new, attempts, strict=True)
        results.append([made[key] for key in keys])
        for trial, attempt in zip(trials, results[-1], strict=True):
            _tell(study, trial, attempt)
    return results


@contextmanager
def quiet_study(sampler: BaseSampler) -> Iterator[optuna.Study]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield optuna.create_study(direction="maximize", sampler=sampler)
    finally:
        optuna.logging.set_verbosity(verbosity)


def enqueue_grid(study: optuna.Study, space: Space, seed: int) -> None:
    """Shuffled, so that early batches are a fair sample to prune by.

    Optuna's own grid sampler raises when its last trial is told outside `optimize`.
    """
    axes = grid_axes(space)
    points = list(product(*axes.values()))
    for place in np.random.default_rng(seed).permutation(len(points)):
        study.enqueue_trial(dict(zip(axes, points[place], strict=True)))


def _tell(study: optuna.Study, trial: optuna.Trial, attempt: Attempt) -> None:
    if attempt.state == "complete":
        study.tell(trial, attempt.score)
        return
    if attempt.state == "pruned":
        trial.report(attempt.score, len(attempt.means))
    # A failure too: TPE avoids what was pruned with no score, but ignores what failed.
    study.tell(trial, state=TrialState.PRUNED)
