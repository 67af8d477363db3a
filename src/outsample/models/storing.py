"""Storing a scikit-learn estimator without pickle."""

from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED


def save_estimator(estimator: Any, path: Path) -> None:
    """Write it in the skops format, which names types and holds no code."""
    import skops.io

    skops.io.dump(estimator, path, compression=ZIP_DEFLATED, compresslevel=1)
