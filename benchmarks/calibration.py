"""How often the verdict says `edge`: where there is none, and where one was planted.

Every study goes through the audit, the chain, the ledger and the verdict, as in `outsample run`.
Costs are zero, since they would only hide false edges. This measures rates, not times.
"""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import polars as pl
from rich.console import Console
from rich.table import Table
from scipy import stats

from benchmarks import Timing
from outsample import Study
from outsample.data import Data, Market
from outsample.study.audit import audit_supplied
from outsample.study.chain import Chain, run_chain
from outsample.study.judging import judge_chain
from outsample.study.ledger import record
from outsample.study.trial import Trial

MOST_FALSE = 0.05
FREE = {"backtest": {"fee_bps": 0, "slippage_bps": 0}}
GIVEN = {"model": {"kind": "given", "column": "position"}, "rule": "position"}
TICKS = {"every": "15m", "periods": 5760, "spread_bps": 20, "weekdays": False}
NEXT_BAR = {"model": "linear", "label": {"horizon": 1}}


class Said(NamedTuple):
    """Whether we, and a plain t-test of daily returns at 5%, found an edge."""

    ours: bool
    t_test: bool


def market(seed: int, **options) -> Market:
    return Data(source={"kind": "simulated", "periods": 1230, "seed": seed} | options).load()


def t_test(chain: Chain) -> float:
    net = chain.daily["net"].to_numpy()
    return stats.ttest_1samp(net, 0, alternative="greater").pvalue if net.any() else 1.0


def judged(study: Study, data: Market, ledger: Path) -> Said:
    chain = run_chain(study, data)
    verdict, _ = judge_chain(chain, ledger, audit_supplied(study, data))
    return Said(verdict.result == "edge", t_test(chain) <= 0.05)


def one_study(seed: int, ledger: Path, steps: dict | None = None, **options) -> Said:
    return judged(Study(**FREE | (steps or {})), market(seed, **options), ledger)


def stale_opens(seed: int, ledger: Path) -> Said:
    """As on BitMEX, each bar opens at the previous close, so the bounce looks tradeable."""
    data = market(seed, **TICKS)
    bars = data.bars.with_columns(open=pl.col("close").shift().fill_null(pl.col("open")))
    return judged(Study(**FREE, **NEXT_BAR), replace(data, bars=bars), ledger)


def search(seed: int, ledger: Path) -> Said:
    """Fifty trend and reversal rules in turn. An `edge` for any of them, when it is run, counts."""
    data, study, close = market(seed, periods=1000), Study(**FREE, **GIVEN), pl.col("close")
    lags = np.unique(np.geomspace(1, 120, 31).round().astype(int)).tolist()[:25]
    rules = [side * close.diff(lag).sign().fill_null(0) for lag in lags for side in (1, -1)]
    assert len(rules) == 50
    verdicts = []
    for rule in np.random.default_rng(seed).permutation(len(rules)):
        tried = replace(data, bars=data.bars.with_columns(position=rules[rule]))
        chain = run_chain(study, tried)
        if t_test(chain) <= 0.05:
            verdicts.append(judged(study, tried, ledger).ours)
        else:  # Our p-value is never below the t-test's, so this one only needs counting.
            record(Trial.of(chain), ledger)
    return Said(any(verdicts), bool(verdicts))


def planted(seed: int, ledger: Path, sharpe: float, learned: bool) -> Said:
    """1,000 test days. The strategy is given, or a linear model has to learn it first."""
    if learned:
        steps = NEXT_BAR | {"features": [{"kind": "columns", "names": ["signal"]}]}
        steps |= {"split": {"test": 0.5}}
        return one_study(seed, ledger, steps, periods=2000, edge=sharpe)
    data = market(seed, periods=1000, edge=sharpe)
    bars = data.bars.with_columns(position=pl.col("signal").sign())
    return judged(Study(**FREE, **GIVEN), replace(data, bars=bars), ledger)


Case = Callable[[int, Path], Said]
NULLS: dict[str, Case] = {
    "Driftless": one_study,
    "A strong rise": partial(one_study, drift=0.4),
    "A strong rise, long only": partial(
        one_study, steps={"model": "linear", "rule": {"side": "long"}}, drift=0.4
    ),
    "Fat tails, volatility clusters": partial(one_study, tails=3, clustering=0.6, drift=0.1),
    "Intraday from ticks, bounce": partial(one_study, steps=NEXT_BAR, **TICKS),
    "The same, opening at the last close": stale_opens,
    "Overlapping labels": partial(one_study, steps={"model": "linear", "label": {"horizon": 20}}),
    "Tight stops on thin trading": partial(
        one_study,
        steps=NEXT_BAR | {"backtest": FREE["backtest"] | {"stop_loss": 0.003}},
        ticks_per_bar=10,
    ),
    "Ten correlated symbols": partial(
        one_study, steps={"model": "linear"}, symbols=10, correlation=0.6, drift=0.1
    ),
    "The same, residuals ranked and hedged": partial(
        one_study,
        steps={
            "model": "linear",
            "label": {"kind": "residual_return", "horizon": 5, "window": 100},
            "rule": {"kind": "rank", "top": 2, "bottom": 2},
        },
        symbols=10,
        correlation=0.6,
        drift=0.1,
    ),
    "The best of 50 studies": search,
}
PLANTED: dict[str, Case] = {
    f"Sharpe {sharpe}, {'learned' if learned else 'given'}": partial(
        planted, sharpe=sharpe, learned=learned
    )
    for learned in (False, True)
    for sharpe in (0.5, 1.0, 1.5, 2.0, 2.5)
}


def with_new_ledger(case: Case, seed: int) -> Said:
    with TemporaryDirectory() as folder:
        return case(seed, Path(folder) / "ledger.sqlite")


def run(quick: bool) -> list[Timing]:
    seeds, failed = 20 if quick else 400, []
    table = Table("Case", "Said edge", "A plain t-test", title=f"{seeds} seeds a case")
    one_thread = patch.dict(os.environ, OMP_NUM_THREADS="1", POLARS_MAX_THREADS="1")
    with one_thread, ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for name, case in (NULLS | PLANTED).items():
            said = pool.map(partial(with_new_ledger, case), range(seeds), chunksize=5)
            ours, plain = np.mean(list(said), axis=0)
            table.add_row(name, f"{ours:.2%}", f"{plain:.2%}")
            if name in NULLS and ours > MOST_FALSE and not quick:
                failed.append(name)
    Console().print(table)
    if failed:
        raise SystemExit(f"False edges in over {MOST_FALSE:.0%} of runs: {', '.join(failed)}")
    return []
