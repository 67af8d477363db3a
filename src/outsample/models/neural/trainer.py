"""The one training loop."""

from collections.abc import Iterator
from itertools import islice
from math import ceil, cos, isfinite, pi

import numpy as np
import polars as pl
import torch
from torch import Tensor

from outsample.core.errors import InputError
from outsample.core.samples import Samples
from outsample.models.checkpoints import Checkpoints
from outsample.models.neural.net import Lesson, Net
from outsample.models.neural.optimizer import Optimizer
from outsample.models.neural.options import Network
from outsample.models.neural.windows import Batch, Windows

FEWEST_BETWEEN_CHECKS = 20  # steps; also how often the loss is read, which makes a GPU wait


def raw_outputs(net: Net, windows: Windows) -> Tensor:
    net.eval()
    with torch.no_grad():
        return torch.cat([net(batch) for batch in windows.in_order()])


class Trainer:
    def __init__(self, options: Network, net: Net, train: Samples, seed: int) -> None:
        self._options, self._net, self._rng = options, net, np.random.default_rng(seed)
        self._windows = net.windows(train)
        self._windows.aim_at(net.training_targets(train))
        self._stride = options.stride_for(len(train))
        self._epoch = ceil(len(train) // self._stride / options.batch)
        self._steps = min(options.epochs * self._epoch, options.steps or np.iinfo(np.int64).max)
        self._optimizer = Optimizer(options.optimizer, net.parameters())

    def run(self, validation: Samples | None) -> pl.DataFrame:
        """Leave the network at its best check, or its last with no validation. Gives the checks."""
        net, options, scorer = self._net, self._options, self._options.scorer
        if validation is None:
            return self._history(list(self._stretches()))
        held, units = net.windows(validation), net.units(validation)
        held.aim_at(net.targets(validation))

        def check(raw: Tensor) -> tuple[float, float | None]:
            targets = held.targets[held.rows]
            loss = _finite(held.mean(net.head.loss(raw, targets), held.rows), "validation")
            net.head.calibrate(raw, targets)
            return loss, scorer(validation, net.outputs(raw, units)) if scorer else None

        with torch.no_grad():  # An untrained network says the same of every window.
            naive = net.eval()(held.batch(slice(1))).expand(len(held), -1, -1)
        untrained = {"validation_loss": check(naive)[0], "monitor": options.monitor, "kept": False}
        checkpoints, stretches, best = Checkpoints(options.monitor, options.patience), [], {}
        for stretch in self._stretches():
            stretches.append(stretch)
            if checkpoints.add(*check(raw_outputs(net, held))):
                best = {name: value.clone() for name, value in net.state_dict().items()}
            if checkpoints.stalled:
                break
        net.load_state_dict(best)
        checks = pl.concat([pl.DataFrame([untrained]), checkpoints.table()], how="diagonal")
        return self._history([(0, None), *stretches]).hstack(checks)

    def _history(self, stretches: list[tuple[int, float | None]]) -> pl.DataFrame:
        table = pl.DataFrame(stretches, {"step": int, "train_loss": float}, orient="row")
        check, epoch = (pl.col("step") > 0).cum_sum(), pl.col("step") / self._epoch
        return table.select(check.alias("check"), epoch.alias("epoch"), pl.all())

    def _stretches(self) -> Iterator[tuple[int, float | None]]:
        """Train up to each check, and give the steps so far and their mean loss since the last."""
        usual = self._epoch * ceil(FEWEST_BETWEEN_CHECKS / self._epoch)
        every, batches = self._options.check_every or usual, self._batches()
        for first in range(0, self._steps, every):
            self._net.train()
            count = min(every, self._steps - first)
            total = torch.zeros((), device=self._windows.device)
            for step, batch in enumerate(islice(batches, count), first):
                total += self._step(batch, step)
                if step % FEWEST_BETWEEN_CHECKS == 0:
                    _finite(total, "training")
            yield first + count, _finite(total, "training") / count

    def _batches(self) -> Iterator[Batch]:
        """Each epoch starts its stride at another bar."""
        windows, stride = self._windows, self._stride
        while True:
            latest = len(windows) - 1 - self._rng.integers(stride)
            order = latest - self._rng.permutation(len(windows) // stride) * stride
            chosen = torch.from_numpy(order).to(windows.device)
            yield from map(windows.batch, chosen.split(self._options.batch))  # type: ignore[no-untyped-call]

    def _step(self, batch: Batch, step: int) -> Tensor:
        self._net.zero_grad()
        loss = self._net.training_loss(batch, Lesson(step / self._steps, self._rng))
        loss.backward()  # type: ignore[no-untyped-call]
        if clip := self._options.clip:
            torch.nn.utils.clip_grad_norm_(self._optimizer.weights, clip, foreach=True)
        self._optimizer.step(self._rate(step))
        return loss.detach()

    def _rate(self, step: int) -> float:
        options = self._options
        factors = {
            "constant": 1.0,
            "cosine": (1 + cos(pi * step / self._steps)) / 2,
            "step": options.decay ** (step // self._epoch // options.decay_epochs),
        }
        return options.learning_rate * factors[options.schedule]


def _finite(loss: Tensor, part: str) -> float:
    if not isfinite(value := loss.item()):
        raise InputError(
            f"The {part} loss became {value}. Every input and label is finite, so the weights "
            "have diverged. Lower model.learning_rate, or set model.clip."
        )
    return value
