"""The audit: nothing earlier may move when later data is cut off or replaced."""

from outsample.study.audit.leak import Leak
from outsample.study.audit.nulls import Nulls, run_on_nulls
from outsample.study.audit.whole import audit_study, audit_supplied

__all__ = ["Leak", "Nulls", "audit_study", "audit_supplied", "run_on_nulls"]
