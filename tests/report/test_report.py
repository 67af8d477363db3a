"""The report as a reader meets it: a file opened in a browser with no network."""

import json
import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

from outsample import Study, compare, predict
from outsample.report import write_comparison, write_report

LAPTOP, PHONE = 1280, 390
SIMULATED = {"source": {"kind": "simulated", "periods": 1000, "symbols": 3}}
MARKUP = "</script><b>x</b>&lt;"
OVERFLOWING = """[...document.querySelectorAll("section")]
    .filter(section => section.scrollWidth > section.clientWidth)
    .map(section => section.querySelector("h2").textContent)"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def read(browser):
    """Open a run's report and scroll through it. Any complaint or request fails the test."""
    context = browser.new_context(offline=True, timezone_id="Asia/Tokyo")
    faults = []

    def read(run, width=LAPTOP, write=write_report):
        path = Path("page.html").absolute()
        write(run, path)
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url == path.as_uri() or faults.append(sent.url))
        page.goto(path.as_uri())
        for figure in page.locator("figure").all():
            figure.scroll_into_view_if_needed()
            figure.locator(".trace path, .hm image").first.wait_for(state="attached")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(OVERFLOWING) == []
        assert not re.search(r"\b(None|nan|NaN)\b", page.inner_text("main"))
        return page

    yield read
    context.close()
    assert faults == []


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    study = Study(data=SIMULATED, model={"kind": "lightgbm"}, rule={"kind": "periodic"})
    folder = tmp_path_factory.mktemp("report")
    with pytest.MonkeyPatch.context() as patch:  # `scratch` starts too late for a shared fixture
        patch.chdir(folder)
        patch.setenv("OUTSAMPLE_CACHE", str(folder / "cache"))
        return study.run()


def altered(run, tables=None, **parts):
    """`run`, with some of its tables or attributes replaced."""
    own = {name: getattr(run, name) for name in ("summary", "study_text", "trades")}
    return SimpleNamespace(
        table=lambda name: tables[name] if name in (tables or {}) else run.table(name),
        **own | parts,
    )


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


def drawn(page, title):
    """The traces of a section's chart, by name."""
    traces = section(page, title).locator(".plot").evaluate("plot => plot.data")
    return {trace.get("name"): trace for trace in traces}


@pytest.mark.parametrize("width", [LAPTOP, PHONE])
def test_every_chart_is_drawn_and_the_verdict_comes_first(read, run, width):
    page = read(run, width)
    assert page.locator(".js-plotly-plot").count() == page.locator("figure").count() >= 10
    page.evaluate("scrollTo(0, 0)")
    expect(page.locator(".headline")).to_be_in_viewport(ratio=1)
    expect(section(page, "Equity").locator(".plot")).to_be_in_viewport()
    assert page.locator(".headline li").all_inner_texts() == list(run.summary["verdict"]["reasons"])
    assert drawn(page, "Equity")["Strategy"]["y"][-1] == run.equity["equity"][-1]


def test_the_menu_shows_each_symbols_own_trades_in_utc(read, run):
    page = read(run)
    symbol = run.trades["symbol"][-1]
    page.get_by_label("View").select_option(label=f"{symbol}: whole span")
    longs = drawn(page, "Trades")["Long"]
    times = [datetime.fromisoformat(time).replace(tzinfo=UTC) for time in longs["x"]]
    own = run.trades.filter(symbol=symbol, side="long").select("entry_time", "entry_price")
    assert times
    assert set(zip(times, longs["y"], strict=True)) <= set(own.rows())


def test_a_run_with_no_trades_leaves_out_what_does_not_apply(read):
    study = Study(data=SIMULATED, model={"kind": "linear"}, rule={"kind": "threshold", "above": 9})
    page = read(study.run(out=Path("run")), PHONE)
    titles = page.locator("h2").all_inner_texts()
    assert titles[:2] == ["Inconclusive", "Equity"]
    assert not {"Trades", "Drawdown", "Costs", "Training"} & set(titles)


def test_markup_in_a_users_words_stays_text(read, run):
    words = pl.lit(MARKUP)
    symbol = run.trades["symbol"][0]
    summary = run.summary | {
        "name": MARKUP + "w" * 200,
        "data": run.summary["data"] | {"symbols": [MARKUP], "notes": [MARKUP]},
        "verdict": run.summary["verdict"] | {"reasons": [MARKUP]},
    }
    tables = {
        "bars": run.table("bars").filter(symbol=symbol).with_columns(symbol=words),
        "importance": run.table("importance").with_columns(feature=words),
        "symbols": run.table("symbols").with_columns(symbol=words),
        "correlations": run.table("correlations").head(1).with_columns(symbol=words),
    }
    trades = run.trades.filter(symbol=symbol).with_columns(symbol=words)
    page = read(altered(run, tables, summary=summary, trades=trades, study_text=MARKUP), PHONE)
    assert page.locator("b").count() == 0
    for place in ("title", "h1", "header p", ".headline li", "option", "pre"):
        assert MARKUP in page.locator(place).first.text_content()
    assert section(page, "By symbol").locator("td").first.inner_text() == MARKUP
    assert section(page, "Correlation between symbols").locator("g.ytick").text_content() == MARKUP
    assert section(page, "Data").locator(".remark").inner_text() == MARKUP
    assert section(page, "What the model relied on").locator(".ytick").text_content() == MARKUP


@pytest.mark.parametrize(
    ("result", "answer", "quotes_p"),
    [
        ("edge", "Edge", True),
        ("no_edge", "No edge", True),
        ("inconclusive", "Inconclusive", False),
        ("leak", "Leak", False),
    ],
)
def test_a_p_value_is_quoted_only_where_the_verdict_rests_on_it(run, result, answer, quotes_p):
    verdict = run.summary["verdict"] | {"result": result, "p_value": 0.0123, "reasons": []}
    write_report(altered(run, summary=run.summary | {"verdict": verdict}), Path("page.html"))
    page = Path("page.html").read_text(encoding="utf-8")
    assert f"<h2>{answer}</h2>" in page
    assert ("p-value is 0.0123" in page) == quotes_p


@pytest.mark.parametrize(("symbols", "periods"), [(1, 1_000_000), (500, 2000)])
def test_a_million_bars_make_a_small_file_that_keeps_the_peaks(run, symbols, periods):
    start = datetime(2020, 1, 1, tzinfo=UTC)
    price = 100 * np.exp(np.random.default_rng(1).normal(0, 1e-3, periods).cumsum())
    one = pl.DataFrame({"close": price}).with_columns(
        time=pl.datetime_range(start, start + timedelta(minutes=periods - 1), "1m"),
        **dict.fromkeys(("open", "high", "low"), "close"),
    )
    bars = pl.DataFrame({"symbol": [f"S{i}" for i in range(symbols)]}).join(one, how="cross")
    curves = one.select("time", equity="close", buy_and_hold="close", drawdown=-pl.col("close"))
    trades = bars.gather_every(5).with_columns(
        **dict.fromkeys(("entry_time", "exit_time"), "time"),
        **dict.fromkeys(("entry_price", "exit_price", "pnl"), "close"),
        side=pl.lit("long"),
        exit_reason=pl.lit("signal"),
    )
    path = Path("page.html")
    write_report(altered(run, {"bars": bars, "curves": curves}, trades=trades), path)
    page = path.read_text(encoding="utf-8")
    equity = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])[0]["data"][1]
    assert path.stat().st_size < 10_000_000
    assert (min(equity["y"]), max(equity["y"])) == (price.min(), price.max())
    assert ("most traded of 500 symbols" in page) == (symbols == 500)


def test_a_leak_shows_no_evidence_for_itself(read, run):
    verdict = run.summary["verdict"] | {"result": "leak", "p_value": None}
    page = read(altered(run, summary=run.summary | {"verdict": verdict, "trials": 12}))
    assert "Evidence" not in page.locator("h2").all_inner_texts()
    assert "can be believed" in page.inner_text(".headline")
    assert "12\N{NO-BREAK SPACE}trials" in page.inner_text("header")


def test_a_score_with_no_title_goes_by_its_key(run):
    forecast = run.summary["forecast"] | {"scores": {"novel": {"model": 1.0, "baseline": None}}}
    write_report(altered(run, summary=run.summary | {"forecast": forecast}), Path("page.html"))
    assert "<td>novel</td>" in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("width", [LAPTOP, PHONE])
def test_a_comparison_draws_each_run_and_keeps_names_as_text(read, run, width):
    other = Study(name=MARKUP, data=SIMULATED, model={"kind": "linear"}).run()
    comparison = compare([run, other])
    page = read(comparison, width, write_comparison)
    assert page.locator("b").count() == 0
    assert MARKUP in page.locator("td").all_inner_texts()
    assert MARKUP in page.locator(".legendtext").all_text_contents()
    ends = [curve["y"][-1] for curve in drawn(page, "Profit").values()]
    assert sorted(ends) == pytest.approx(sorted(comparison.table["total_return"]))


def test_classes_selection_and_paths_have_their_sections(read):
    run = Study(
        data=SIMULATED,
        label="triple_barrier",
        model="linear",
        split={"kind": "combinatorial"},
        select={"kind": "recursive"},
        importance=["mda"],
    ).run()
    page = read(run, PHONE)
    assert set(drawn(page, "ROC curve")) == {"Chance", "Down", "Neither", "Up"}
    cells = section(page, "Confusion matrix").locator("td:not(:first-child)").all_inner_texts()
    assert sum(int(cell.replace(",", "")) for cell in cells) == run.summary["forecast"]["rows"]
    assert "path 1" in section(page, "Paths").inner_text()
    kept = section(page, "Selected features").locator("td:first-child").all_inner_texts()
    assert set(kept) == set(run.table("selected")["feature"])
    by_fold = run.table("mda").pivot("feature", index="fold").drop("fold").fill_null(0)
    bars = drawn(page, "Permutation importance (MDA)")[None]
    assert bars["x"] == pytest.approx(by_fold[bars["hovertext"]].mean().row(0))
    assert bars["error_x"]["array"] == pytest.approx(by_fold[bars["hovertext"]].std().row(0))


@pytest.mark.parametrize("width", [LAPTOP, PHONE])
def test_a_price_is_drawn_beside_the_last_close(read, width):
    data = {"source": {"kind": "simulated", "periods": 4000}}
    priced = Study(data=data, label={"kind": "price"}, model={"kind": "linear"}).run()
    page, title = read(priced, width), "Forecast and actual"
    expect(section(page, title)).to_contain_text("no better than the last close")
    latest, lines = priced.forecasts.drop_nulls().tail(100), drawn(page, title)
    for name, column in {
        "Actual": "label",
        "Last close": "baseline",
        "Forecast": "forecast",
    }.items():
        assert lines[name]["y"] == latest[column].to_list()
    section(page, title).locator("select").select_option(index=1)
    lines = drawn(page, title)
    assert lines["Actual"]["x"] == lines["Forecast"]["x"] == lines["Last close"]["x"]
    assert 100 < len(lines["Actual"]["x"]) < priced.forecasts.height - 1
    assert max(lines["Actual"]["y"]) == priced.forecasts["label"].max()


def test_a_networks_tables_are_drawn(read, run):
    fit = {"fold": 1, "symbol": MARKUP}
    day = datetime(2024, 1, 1, tzinfo=UTC)
    tables = {
        "training": {
            "seed": 0,
            "check": [0, 1, 2],
            "epoch": [0.0, 0.5, 1.0],
            "train_loss": [None, 0.9, 0.7],
            "validation_loss": [0.75, 0.8, 0.85],
            "score": [None, 2.0, 1.0],
            "monitor": "sharpe",
            "kept": [False, True, False],
        },
        "attention": {"fold": [1, 1, 2], "lag": [0, 1, 0], "weight": [0.5, 0.5, 1.0]},
        "seeds": {"seed": [0, 1], "validation_loss": [0.8, 0.9], "test_correlation": [0.2, 0.1]},
        "generated": {
            "time": [day, None],
            "step": [1, 2],
            "generated": [10.0, 11.0],
            "actual": [9.0, None],
        },
    }
    page = read(
        altered(run, {name: pl.DataFrame(fit | own) for name, own in tables.items()}), PHONE
    )
    losses, scores = drawn(page, "Losses"), drawn(page, "Checkpoint score")
    expect(section(page, "Losses")).to_contain_text("no lower than the untrained")
    assert losses["Training"]["y"] == [0.9, 0.7]
    assert (losses["Kept"]["x"], losses["Kept"]["y"], scores["Kept"]["y"]) == ([0.5], [0.8], [2])
    assert drawn(page, "Attention")[None]["y"] == [0.75, 0.25]
    path = drawn(page, "Generated path")
    assert (path["Generated"]["y"], path["Actual"]["y"]) == ([10, 11], [9])
    expect(section(page, "Seeds")).to_contain_text(f"Fold 1, {MARKUP}")
    expect(section(page, "Seeds")).to_contain_text("0.100 to 0.200")


def test_the_round_that_a_score_chose_is_drawn(read):
    model = {"monitor": "return_on_risk", "min_trades": 1, "rounds": 20}
    scored = Study(data=SIMULATED, model=model, rule="periodic", split={"folds": 2}).run()
    page, kept = read(scored), scored.table("training").filter("kept", fold=2)
    mark = drawn(page, "Checkpoint score")["Kept"]
    assert (mark["x"], mark["y"]) == (kept["round"].to_list(), kept["score"].to_list())
    assert "Losses" not in page.locator("h2").all_inner_texts()


def test_quantiles_are_drawn_and_scored(read):
    pytest.importorskip("torch")
    model = {"kind": "lstm", "window": 4, "hidden": 4, "steps": 3, "quantiles": [0.05, 0.95]}
    banded = Study(data=SIMULATED, model=model, split="holdout").run()
    page, summary = read(banded, PHONE), banded.summary["forecast"]
    shares = summary["bands"][0]["coverage"]
    row = section(page, "Coverage").locator("tr", has_text="Inside the 90% band")
    assert row.inner_text().split()[-2:] == [f"{share:.1%}" for share in shares.values()]
    row = section(page, "Pinball loss").locator("tr", has_text="Mean")
    losses = list(summary["scores"]["pinball"].values())
    assert list(map(float, row.inner_text().split()[1:])) == pytest.approx(losses, rel=1e-3)
    first = banded.forecasts.drop_nulls().partition_by("symbol")[0].tail(100)
    assert drawn(page, "Forecast and actual")["90% band"]["y"] == first["q0.95"].to_list()


def test_variable_weights_are_means_within_each_role(read, run):
    weights = pl.DataFrame(
        [
            (1, "A", "past", MARKUP, 1.0),
            (1, "B", "past", MARKUP, 0.6),
            (1, "B", "past", "rsi", 0.4),
            (2, "A", "past", MARKUP, 0.4),
            (2, "A", "past", "rsi", 0.6),
            (1, "A", "known", "month", 1.0),
            (2, "A", "known", "month", 1.0),
        ],
        ["fold", "symbol", "role", "feature", "weight"],
        orient="row",
    )
    shown = section(read(altered(run, {"variables": weights}), PHONE), "Variable weights")
    past, known = shown.locator(".plot").evaluate_all("all => all.map(plot => plot.data[0].x)")
    assert (past, known) == (pytest.approx([0.6, 0.4]), [1])
    assert shown.locator(".ytick").all_text_contents() == [MARKUP, "rsi", "month"]


@pytest.mark.parametrize("width", [320, PHONE])
def test_long_words_never_make_a_page_scroll_sideways(read, run, width):
    long = "w" * 150
    summary = run.summary | {
        "name": long,
        "data": run.summary["data"] | {"symbols": [long], "notes": [f"{long}: Set `{long}`."]},
        "verdict": run.summary["verdict"] | {"reasons": [long]},
        "versions": {"python": long},
    }
    tables = {
        "symbols": run.table("symbols").with_columns(symbol=pl.lit(long)),
        "loss": run.table("loss").with_columns(symbol=pl.format(long + "{}", pl.col("round") % 2)),
        "selected": pl.DataFrame({"fold": [1], "feature": [long]}),
    }
    page = read(altered(run, tables, summary=summary, study_text=long), width)
    page.get_by_text("study.yaml").click()
    assert page.evaluate("scrollTo(999, 0), scrollX") == 0
    assert section(page, "Data").locator("h4, code").all_inner_texts() == [long, long]


def test_each_symbols_model_has_its_own_training_curves(read, run):
    losses = pl.DataFrame(
        [(1, "A", [4.0, 3.0]), (1, "B", [10.0, 11.0]), (2, "A", [2.0, 1.0]), (2, "B", [1.0, 1.0])],
        ["fold", "symbol", "loss"],
        orient="row",
    ).with_columns(round=[1, 2])
    page = read(altered(run, {"loss": losses.explode("loss", "round")}))
    for symbol, expected in {"A": [[0, -0.25], [0, -0.5]], "B": [[0, 0.1], [0, 0]]}.items():
        section(page, "Training").locator("select").select_option(label=symbol)
        assert [line["y"] for line in drawn(page, "Training").values()] == expected


def test_long_feature_names_are_whole_and_clear_of_their_bars(read, run):
    names = [f"log_to_mean_{lag}_{MARKUP}" for lag in (60, 300, 900)]
    table = pl.DataFrame({"fold": 1, "feature": names, "importance": [0.5, 0.3, 0.2]})
    shown = section(read(altered(run, {"importance": table}), PHONE), "What the model relied on")
    labels, bars = shown.locator(".annotation-text"), shown.locator(".bars .point")
    assert labels.all_text_contents() == names
    for label, bar in zip(labels.all(), bars.all(), strict=True):
        box = label.bounding_box()
        assert box["y"] + box["height"] <= bar.bounding_box()["y"]


def test_a_sparse_close_up_yields_to_the_whole_span(read, run):
    page = read(altered(run, trades=run.trades.head(1)))
    views = [text.split(": ")[1] for text in page.locator("option").all_inner_texts()]
    assert views == ["whole span", "latest trades"]


@pytest.mark.parametrize("width", [LAPTOP, PHONE])
def test_cards_fit_a_notebook_and_leave_its_styles_alone(browser, run, width):
    other = Study(name=MARKUP + "w" * 70, data=SIMULATED, model="linear").run()
    cards = [each._repr_html_() for each in (other, compare([run, other]), predict(run))]
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.set_content("<h2 id=own>A heading</h2>" + "".join(cards))
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    expect(page.locator("#own")).to_have_css("font-size", "24px")
    expect(page.locator(".headline h2").first).to_have_css("font-size", "28px")
    assert page.locator("b, script").count() == 0
    assert MARKUP in page.locator("h1").first.inner_text()
    assert MARKUP in page.locator(".sketch").last.inner_text()
    page.close()
