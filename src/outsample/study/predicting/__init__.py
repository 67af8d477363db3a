"""Using a finished run on newer data."""

from outsample.study.predicting.prediction import Prediction, predict

__all__ = ["Prediction", "predict"]
