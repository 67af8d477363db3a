"""Running pure tasks on cores or on a cluster, and keeping what they give."""

from outsample.work.desk import Desk, Work
from outsample.work.tasks import Bundle, Task, digest

__all__ = ["Bundle", "Desk", "Task", "Work", "digest"]
