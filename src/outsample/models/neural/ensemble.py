"""A fitted network: the mean of one or more, each from its own seed."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
import torch
from safetensors.torch import load, save

from outsample.core.arrays import Floats
from outsample.core.samples import Samples
from outsample.models.neural.devices import choose_device, running, seeded
from outsample.models.neural.net import Net, Shape
from outsample.models.neural.options import Network
from outsample.models.neural.trainer import Trainer, raw_outputs
from outsample.models.storing import read_json


@dataclass(frozen=True)
class Ensemble:
    options: Network
    shape: Shape
    nets: list[Net]
    training: pl.DataFrame

    @classmethod
    def fit(cls, options: Network, train: Samples, validation: Samples | None, seed: int) -> Self:
        shape, device, nets, checks = Shape.of(train), choose_device(options.device), [], []
        seeds = np.random.SeedSequence(seed).generate_state(options.seeds).tolist()
        for number, own in enumerate(seeds, 1):
            with running(options.threads), seeded(own, device):
                net = options.build(shape).to(device)
                net.adapt(train)
                table = Trainer(options, net, train, own).run(validation)
            nets.append(net.eval())
            checks.append(table.select(pl.lit(number).alias("seed"), pl.all()))
        return cls(options, shape, nets, pl.concat(checks))

    @classmethod
    def load(cls, options: Network, folder: Path) -> Self:
        """On the device at hand, which need not be the one that trained it."""
        stored = read_json(folder / "network.json")
        shape = Shape(**stored | {key: tuple(stored[key]) for key in ("names", "symbols")})
        with seeded(0, torch.device("cpu")):
            nets = [options.build(shape) for _ in range(options.seeds)]
        together = torch.nn.ModuleList(nets)
        together.load_state_dict(load((folder / "network.safetensors").read_bytes()))
        together.to(choose_device("cpu" if options.device == "cpu" else "auto")).eval()
        return cls(options, shape, nets, pl.DataFrame())

    @property
    def names(self) -> tuple[str, ...]:
        return self.shape.names

    def forecast(self, samples: Samples) -> Floats:
        return np.asarray(np.mean(self.forecast_each(samples), axis=0))

    def forecast_each(self, samples: Samples) -> list[Floats]:
        first = self.nets[0]  # All have the same scales.
        windows, units = first.windows(samples), first.units(samples)
        with running(self.options.threads):
            return [net.outputs(raw_outputs(net, windows), units) for net in self.nets]

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"training": self.training}

    def tables_of(self, test: Samples) -> dict[str, pl.DataFrame]:
        parts = defaultdict(list)
        with running(self.options.threads), torch.no_grad():
            for net in self.nets:
                for name, table in net.tables(test).items():
                    parts[name].append(table)
        return {name: _mean(tables) for name, tables in parts.items()}

    def save(self, folder: Path) -> None:
        (folder / "network.json").write_text(json.dumps(asdict(self.shape)), encoding="utf-8")
        weights = torch.nn.ModuleList(self.nets).state_dict()
        own = {name: value.cpu().clone() for name, value in weights.items()}
        (folder / "network.safetensors").write_bytes(save(own))


def _mean(tables: list[pl.DataFrame]) -> pl.DataFrame:
    *keys, value = tables[0].columns
    return pl.concat(tables).group_by(keys, maintain_order=True).agg(pl.col(value).mean())
