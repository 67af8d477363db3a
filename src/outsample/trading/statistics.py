"""Statistics of an equity curve and of a list of trades. What is undefined is NaN or infinite."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outsample.core.arrays import Floats, Ints
from outsample.core.bars import DAY


def equity_statistics(
    cash: float, equity: Floats, times: Ints, periods_per_year: float
) -> dict[str, Any]:
    """Return, risk and drawdown, from the equity at each period's close."""
    from outsample.trading.loops import drawdowns, return_moments

    mean, deviation, downside = np.array(return_moments(equity))
    depths, lengths = drawdowns(equity, times)
    if len(depths) == 0:
        depths = lengths = np.zeros(1)
    growth = equity[-1] / cash
    annual_return = np.maximum(growth, 0) ** np.divide(periods_per_year, len(equity) - 1) - 1
    annualise = np.sqrt(periods_per_year)
    return {
        "final_equity": equity[-1],
        "peak_equity": equity.max(),
        "total_return": growth - 1,
        "annual_return": annual_return,
        "annual_volatility": deviation * annualise,
        "sharpe": mean / deviation * annualise,
        "sortino": mean / downside * annualise,
        "return_on_risk": annual_return / (deviation * annualise),
        "calmar": annual_return / -depths.min(),
        "max_drawdown": depths.min(),
        "mean_drawdown": depths.mean(),
        "max_drawdown_days": lengths.max() / DAY,
        "mean_drawdown_days": lengths.mean() / DAY,
    }


def trade_statistics(trades: NDArray[np.void], time: Ints) -> dict[str, Any]:
    """A trade's return is its profit after costs over its value at entry."""
    pnl = trades["pnl"].copy()  # Contiguous, for the several passes below.
    returns = pnl / np.abs(trades["units"] * trades["entry_price"])
    days = (time[trades["exit_row"]] - time[trades["entry_row"]]) / DAY

    def over(summary: Callable[[Any], Any], values: NDArray[Any]) -> Any:
        return summary(values) if len(values) else np.nan

    return {
        "trades": len(pnl),
        "win_rate": over(np.mean, pnl > 0),
        "best_trade": over(np.max, returns),
        "worst_trade": over(np.min, returns),
        "mean_trade": np.expm1(over(np.mean, np.log1p(np.maximum(returns, -1)))),
        "max_trade_days": over(np.max, days),
        "mean_trade_days": over(np.mean, days),
        "profit_factor": np.maximum(pnl, 0).sum() / np.maximum(-pnl, 0).sum(),
        "expectancy": over(np.mean, returns),
        "sqn": np.sqrt(len(pnl)) * pnl.mean() / pnl.std(ddof=1) if len(pnl) > 1 else np.nan,
    }


def json_ready(numbers: dict[str, Any]) -> dict[str, Any]:
    """Plain Python numbers, with None for any that is not finite."""
    return {
        name: np.asarray(number).item() if np.isfinite(number) else None
        for name, number in numbers.items()
    }
