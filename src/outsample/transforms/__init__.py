"""Transforms: changes to features that are fitted, on training rows only."""

from outsample.transforms.scaler import Scaler

__all__ = ["Scaler"]
