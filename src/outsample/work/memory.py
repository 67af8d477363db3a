"""How much memory is left for more fits."""

from contextlib import suppress
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")


def free_memory() -> int:
    """In bytes, within a container's limit."""
    import psutil

    free: int = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # No cgroup, or one whose limit is "max".
        limit = int((CGROUP / "memory.max").read_text())
        free = min(free, limit - psutil.Process().memory_info().rss)
    return free
