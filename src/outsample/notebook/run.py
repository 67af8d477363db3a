"""A run that shows itself."""

from outsample.study import run


class Run(run.Run):
    """A finished run. Opening one runs no code from it."""

    def _repr_html_(self) -> str:
        from outsample.report.cards import run_card

        return run_card(self)
