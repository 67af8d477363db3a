"""A comparison that shows itself."""

from outsample.study import comparison


class Comparison(comparison.Comparison):
    """What `compare` found."""

    def _repr_html_(self) -> str:
        from outsample.report.cards import comparison_card

        return comparison_card(self)
