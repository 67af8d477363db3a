"""The front door in Python."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from outsample.core.files import expanded
from outsample.models import Learner
from outsample.notebook.comparison import Comparison
from outsample.notebook.run import Run
from outsample.report import write_comparison, write_report
from outsample.study.audit import Leak, Nulls, audit_study, run_on_nulls
from outsample.study.comparison import compare_runs, page_path
from outsample.study.ledger import ledger_path
from outsample.study.loading import load_plan
from outsample.study.progress import Listener, Progress
from outsample.study.run import Run as StoredRun
from outsample.study.runner import load_market, run_study
from outsample.study.schema import Plan
from outsample.work import Work


class Study(Plan):
    """A whole study. It takes the keys of a study file, as dicts or as step objects."""

    @model_validator(mode="after")
    def _check_model(self) -> Self:
        if isinstance(self.model, Learner):
            self.model.refuse_unsuited(bool(self.label.classes), bool(self.weights))
        return self

    @classmethod
    def load(
        cls,
        path: str | Path,
        *,
        data: str | Path | None = None,
        changes: Mapping[str, Any] | None = None,
    ) -> Self:
        """Read a YAML file or a packaged example.

        `data` replaces its source and dates. `changes` sets options: `{"label.horizon": 3}`.
        """
        return load_plan(cls, path, data, changes or {})

    def run(
        self,
        bars: Any = None,
        *,
        out: str | Path | None = None,
        jobs: int | None = None,
        cluster: Any = None,
        cache: bool = True,
        progress: Listener | None = None,
    ) -> Run:
        """Run the study into the new folder `out`, by default `runs/<name>-<timestamp>`.

        `bars`, a Polars or pandas frame, stands in for the study's file or source. Fits use
        `jobs` cores, by default all, or a `cluster`: a Dask client or a scheduler's address. With
        `cache`, finished fits are kept and taken up again.
        """
        folder = None if out is None else expanded(out)
        work = Work(jobs, cluster, cache)
        run = run_study(self, bars, folder, work, Progress(progress), write_report)
        return Run(run.folder, run.summary)

    def audit(self, bars: Any = None, *, progress: Listener | None = None) -> list[Leak]:
        """Test the whole chain for look-ahead. An empty list means that none was found."""
        steps = Progress(progress)
        return audit_study(self, load_market(self, bars, steps), steps, bars)

    def nulls(self, copies: int, bars: Any = None, *, progress: Listener | None = None) -> Nulls:
        """Rerun the study on copies of its data in which nothing can be foreseen."""
        steps = Progress(progress)
        return run_on_nulls(self, load_market(self, bars, steps), copies, steps)


def compare(runs: Iterable[StoredRun | str | Path], *, out: str | Path | None = None) -> Comparison:
    """Set runs, or their folders, side by side on their common dates.

    The page is written to `out`, by default a new `runs/compare-<timestamp>.html`.
    """
    given = [runs] if isinstance(runs, StoredRun | str | Path) else runs
    loaded = [run if isinstance(run, StoredRun) else Run.load(run) for run in given]
    comparison = compare_runs(loaded, ledger_path())
    path = page_path(None if out is None else expanded(out))
    write_comparison(comparison, path)
    return Comparison(**vars(replace(comparison, report=path)))
