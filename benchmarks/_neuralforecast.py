"""Running NeuralForecast quietly."""

import logging
import warnings

import numpy as np
import pandas as pd

TRAINER = {
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "enable_checkpointing": False,
    "logger": False,
    "accelerator": "cpu",
    "devices": 1,
}


def quieten() -> None:
    import neuralforecast  # noqa: F401  It sets its own levels when first imported.

    warnings.filterwarnings("ignore", module="pytorch_lightning|neuralforecast")
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)


def as_frame(y: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"unique_id": "A", "ds": np.arange(len(y)), "y": y, **columns})
