"""Trades on a candle chart."""

import polars as pl

from outsample.core.bars import PRICES
from outsample.report import plots
from outsample.report.blocks import Chart, Section, Spec, Text
from outsample.report.thinning import merge_candles
from outsample.study.run import Run
from outsample.study.tables import CHARTED_SYMBOLS, most_traded

MOST_CANDLES = 200
MOST_TRADES = 60
CLOSE_UP = 100  # bars
FEWEST_TO_LEAD = 3  # trades in a close-up, for it to be shown first


def candles(run: Run) -> Section | None:
    """A close-up and a full view of each of the most traded symbols."""
    if run.trades.is_empty() or (bars := run.table("bars")) is None:
        return None
    traded = most_traded(run.trades)
    shown = traded.filter(traded.is_in(bars["symbol"].unique().implode())).head(CHARTED_SYMBOLS)
    views: dict[str, Spec] = {}
    remarks = []
    for symbol in shown:
        own_bars, own_trades = bars.filter(symbol=symbol), run.trades.filter(symbol=symbol)
        spans = [("whole span", own_bars, own_trades)]
        if own_bars.height > CLOSE_UP:
            near, few = _latest(own_bars, own_trades)
            spans.insert(0 if few.height >= FEWEST_TO_LEAD else 1, ("latest trades", near, few))
        views |= {f"{symbol}: {name}": _view(*rows) for name, *rows in spans}
        if own_bars.height > MOST_CANDLES:
            remarks.append(f"The whole span is merged into at most {MOST_CANDLES} candles.")
        if own_trades.height > MOST_TRADES:
            remarks.append(
                f"A view marks at most {MOST_TRADES} trades: the largest gains and losses."
            )
    if len(traded) > len(shown):
        remarks.append(f"The menu has {len(shown)} of the most traded of {len(traded):,} symbols.")
    guide = "Triangles mark entries and dots mark exits, each at the price it was filled."
    return Section("Trades", guide, [Chart(views, 380), Text(list(dict.fromkeys(remarks)))])


def _latest(bars: pl.DataFrame, trades: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The bars around the last entry, and the trades that they overlap."""
    entered = (bars["time"] <= trades["entry_time"].max()).sum()
    bars = bars.head(max(int(entered) + CLOSE_UP // 5, CLOSE_UP)).tail(CLOSE_UP)
    return bars, trades.filter(pl.col("exit_time") >= bars["time"][0])


def _view(bars: pl.DataFrame, trades: pl.DataFrame) -> Spec:
    merged = merge_candles(bars, MOST_CANDLES)
    stroke = {"color": plots.GREY, "width": 1}
    prices = {
        "type": "candlestick",
        "x": plots.values(merged["time"]),
        **{price: plots.values(merged[price]) for price in PRICES},
        "increasing": {"line": stroke, "fillcolor": "white"},
        "decreasing": {"line": stroke, "fillcolor": plots.GREY},
        "name": "",
        "showlegend": False,
    }
    marked = trades.top_k(MOST_TRADES, by=pl.col("pnl").abs())
    # A trade may begin before these bars or end after them, and must not stretch the axes.
    entries = marked.filter(pl.col("entry_time") >= bars["time"][0])
    step = bars["time"].diff().max() or pl.duration(days=1)
    exits = marked.filter(pl.col("exit_time") <= pl.lit(bars["time"][-1]) + step)
    marks = [
        _marks(exits, "exit", "Exit", symbol="circle", color=plots.INK, size=7),
        _marks(
            entries.filter(side="long"), "entry", "Long", symbol="triangle-up", color=plots.GREEN
        ),
        _marks(
            entries.filter(side="short"), "entry", "Short", symbol="triangle-down", color=plots.RED
        ),
    ]
    return plots.figure(
        [prices, *marks],
        xaxis=plots.open_hours(bars["time"]) | {"rangeslider": {"visible": False}},
        yaxis=plots.PRICE,
        showlegend=True,
    )


def _marks(trades: pl.DataFrame, event: str, name: str, **marker: str | int) -> Spec:
    return plots.trace(
        "scatter",
        trades,
        f"{event}_time",
        f"{event}_price",
        name=name,
        mode="markers",
        marker={"size": 11, "line": {"color": "white", "width": 1}, **marker},
        text=plots.values(trades["exit_reason"]),
        customdata=plots.values(trades["pnl"]),
        hovertemplate="%{x}<br>Price %{y}<br>Profit %{customdata:,.2f}<br>Closed by %{text}",
    )
