import polars as pl
import pytest
from markets import of_closes, simulated

from outsample import InputError, Study, plot_labels
from outsample.labels import Momentum, TripleBarrier
from outsample.report.sections.labels import labels


def test_a_figure_marks_each_label_at_its_close():
    figure = plot_labels(of_closes([1, 2, 2, 3, 1]).to_pandas(), Momentum(period=1, ahead=0))
    drawn = {trace.name: list(trace.y) for trace in figure.data}
    assert drawn == {"Close": [1, 2, 2, 3, 1], "Up": [2, 3], "Down": [1], "Neither": [2]}


@pytest.mark.parametrize(
    ("label", "names"),
    [
        ("forward_return", ["Up", "Down"]),
        ({"kind": "trend_scan", "binary": True}, ["Up", "Not up"]),
        (TripleBarrier(side="signal"), ["Paid", "Did not pay"]),
        (Momentum(period=500), []),
    ],
)
def test_marks_are_named_for_what_the_label_means(label, names):
    assert [trace.name for trace in plot_labels(simulated(200), label).data] == ["Close", *names]


def test_a_symbol_is_chosen_by_name():
    bars = pl.concat([of_closes([1, 2], "ETH"), of_closes([7, 8], "XBT")])
    assert list(plot_labels(bars, "direction", symbol="XBT").data[0].y) == [7, 8]
    with pytest.raises(InputError, match="Did you mean 'XBT'"):
        plot_labels(bars, "direction", symbol="XBTC")


def test_the_report_draws_the_latest_labels_and_a_sample_of_all():
    run = Study(label="local_extrema", model="linear").run(simulated(3000))
    table = run.table("labels").join(run.forecasts, on="time")
    assert table["label"].equals(table["label_right"])
    views = labels(run).blocks[0].views.values()
    latest, whole = (sum(len(marks["x"]) for marks in view["data"][1:]) for view in views)
    assert latest == 200
    assert 500 <= whole <= 1000
    assert "latest labels" in run.report.read_text(encoding="utf-8")
