"""PyTorch's optimisers as functions. Their classes load its compiler, which takes seconds."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.rmsprop import rmsprop

PLAIN: dict[str, Any] = {"eps": 1e-8, "weight_decay": 0, "maximize": False}
ADAM: dict[str, Any] = PLAIN | {"beta1": 0.9, "beta2": 0.999, "amsgrad": False, "fused": True}
RMSPROP: dict[str, Any] = PLAIN | {"alpha": 0.9, "momentum": 0, "centered": False, "foreach": True}


class Optimizer:
    def __init__(self, kind: str, weights: Iterable[Tensor]) -> None:
        self.kind, self.weights = kind, list(weights)
        device = self.weights[0].device if kind == "adam" else "cpu"
        self._states = [
            (
                each,
                torch.zeros_like(each),
                torch.zeros_like(each),
                torch.zeros((), device=device),
            )
            for each in self.weights
        ]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        used = (state for state in self._states if state[0].grad is not None)
        weights, means, squares, counts = map(list, zip(*used, strict=True))
        gradients = [each.grad for each in weights]
        if self.kind == "adam":
            adam(weights, gradients, means, squares, [], counts, lr=rate, **ADAM)
        else:
            rmsprop(weights, gradients, squares, [], [], counts, lr=rate, **RMSPROP)
