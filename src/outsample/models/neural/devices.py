"""Where a network runs, and the settings that make it repeatable there."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from outsample.core.errors import InputError


def choose_device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(kind for kind, there in present.items() if there)
    if not present[name]:
        raise InputError(f"model.device: PyTorch finds no '{name}' here. Set it to 'auto'.")
    return torch.device(name)


@contextmanager
def running(threads: int) -> Iterator[None]:
    """Full precision on a set number of threads. The caller's settings come back afterwards."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # Fading gradients are otherwise many times slower.
    try:
        with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
            yield
    except torch.OutOfMemoryError as error:
        raise InputError(
            "The GPU ran out of memory. Lower model.batch, or set model.device to 'cpu'."
        ) from error
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Leaves the caller's random state as it was."""
    gpus = [device] if device.type != "cpu" else []
    with torch.random.fork_rng(gpus, device_type=device.type if gpus else "cuda"):
        # `torch.manual_seed` seeds the GPUs too, whose states a CPU fit does not restore.
        (torch.manual_seed if gpus else torch.default_generator.manual_seed)(seed)
        yield
