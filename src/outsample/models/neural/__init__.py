"""Networks. Only their options are imported here: the other modules load PyTorch."""

from outsample.models.neural.kinds import LSTM, TFT, AttentionLSTM, SequenceLSTM
from outsample.models.neural.options import Network

__all__ = ["LSTM", "TFT", "AttentionLSTM", "Network", "SequenceLSTM"]
