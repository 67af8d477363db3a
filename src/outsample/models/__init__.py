"""Models: fit on training rows, and forecast others."""

from typing import Annotated

from pydantic import Field

from outsample.models.base import Fitted, Learner
from outsample.models.forest import Forest
from outsample.models.given import Given
from outsample.models.lightgbm import LightGBM
from outsample.models.linear import Linear
from outsample.models.neural import LSTM, TFT, AttentionLSTM, SequenceLSTM
from outsample.models.per_symbol import PerSymbol
from outsample.models.sklearn import Sklearn
from outsample.models.svm import SVM

Model = Annotated[
    Given | Linear | LightGBM | Forest | SVM | Sklearn | LSTM | SequenceLSTM | AttentionLSTM | TFT,
    Field(discriminator="kind"),
]

__all__ = [
    "LSTM",
    "SVM",
    "TFT",
    "AttentionLSTM",
    "Fitted",
    "Forest",
    "Given",
    "Learner",
    "LightGBM",
    "Linear",
    "Model",
    "PerSymbol",
    "SequenceLSTM",
    "Sklearn",
]
