"""Results as a notebook shows them."""

import inspect
import re
import subprocess
import sys
from dataclasses import replace
from html import escape

import numpy as np
import polars as pl
import pytest
from markets import simulated

from outsample import Run, Study, compare, predict
from outsample.study import predicting

formatters = pytest.importorskip("IPython.core.formatters")

BARS = simulated(3000)
MARKUP = "<b>x</b>"


def shown(result):
    html = formatters.DisplayFormatter().format(result)[0]["text/html"]
    assert len(html) < 30_000
    assert not re.search(r"<script|<b>|\b(None|nan|NaN)\b", html)
    return html


def lines(html):
    """Each line's points, from the one drawn on top."""
    found = re.findall(r'points="(.*?)"', html)[::-1]
    return [np.array([point.split(",") for point in line.split()], int) for line in found]


def test_a_run_shows_its_verdict_and_its_equity_beside_the_market():
    run = Study(name=MARKUP, model="linear", rule="periodic").run(BARS)
    html, curves = shown(run), run.table("curves").select("equity", "buy_and_hold").to_numpy()
    for words in (MARKUP, *run.verdict.reasons, str(run.report)):
        assert escape(words).replace("&#x27;", "&#39;") in html
    depths = 999 * (curves.max() - curves) / np.ptp(curves)
    for line, depth in zip(lines(html), depths.T, strict=True):
        assert (line[0, 0], line[-1, 0]) == (0, 999)
        drawn = [line[-1, 1], line[:, 1].min(), line[:, 1].max()]
        assert drawn == pytest.approx([depth[-1], depth.min(), depth.max()], abs=0.5)
    assert isinstance(run, Run)
    assert Run.load(run.folder) == run


def test_a_comparison_draws_flat_runs_and_no_leaks():
    idle = {"model": "linear", "rule": {"kind": "threshold", "above": 9}}
    found = compare([Study(name=name, **idle).run(BARS) for name in ("a", MARKUP)])
    assert [set(line[:, 1]) for line in lines(shown(found))] == [{499}, {499}]
    leaked = replace(found, table=found.table.with_columns(result=pl.lit("leak")))
    assert lines(shown(leaked)) == []


def test_a_prediction_shows_each_position_with_the_runs_verdict():
    bars = BARS.with_columns(symbol=pl.lit(MARKUP))
    found = predict(Study(model="linear").run(bars))
    html = shown(found)
    cells = dict(zip(found.latest.columns, re.findall("<td>(.*?)</td>", html), strict=True))
    assert cells["symbol"] == escape(MARKUP)
    for column in ("forecast", "position"):
        assert float(cells[column]) == pytest.approx(found.latest[column].item())
    assert "Nothing shows that these positions pay." in html
    assert isinstance(found, predicting.Prediction)


def test_predict_takes_all_that_the_study_layer_does():
    assert inspect.signature(predict).parameters == inspect.signature(predicting.predict).parameters


def test_opening_and_predicting_do_not_wait_for_the_report():
    code = "import sys; from outsample import Run, predict; assert 'jinja2' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
