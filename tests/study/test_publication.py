"""No FRED value reaches a model before it was published, through every step of a study."""

from datetime import date
from pathlib import Path

import exchange_calendars
import numpy as np
import pandas as pd
import pytest
from pandas.tseries.holiday import USFederalHolidayCalendar

from outsample import Study
from outsample.study.fitting import hold_out, prepare
from outsample.study.problem import pose

# Two values of each series, by their dates, and the days at whose end in New York FRED had them.
# The Fridays in October precede a federal holiday on which shares trade.
RATES = {"2018-10-05": "2018-10-09", "2019-10-11": "2019-10-15"}
INDEXES = {"2019-01-18": "2019-01-22", "2019-10-16": "2019-10-17"}
SPREADS = {"2018-10-05": "2018-10-09", "2019-10-11": "2019-10-11"}
PUBLISHED = {
    **dict.fromkeys(["DGS10", "DGS2", "DTB3"], RATES),
    **dict.fromkeys(["VIXCLS", "NASDAQCOM"], INDEXES),
    **dict.fromkeys(["T5YIE", "T10YIE", "T10Y3M", "T10Y2Y"], SPREADS),
    "DEXUSNZ": {"2018-10-05": "2018-10-09", "2019-10-18": "2019-10-22"},
    "DCOILWTICO": {"2018-10-05": "2018-10-15", "2019-10-11": "2019-10-21"},
}
START, END, TRAINING_ROWS = "2018-06-01", "2019-12-01", 60


@pytest.fixture(params=["real", "made up"])
def files(request):
    """SPY's file and the eleven series, as FRED writes them."""
    if request.param == "real":
        folder = request.getfixturevalue("market_data")
        read = {name: pd.read_csv(folder / f"fred/{name}.csv", dtype=str) for name in PUBLISHED}
        return folder / "daily/SPY.csv", {n: s[s.iloc[:, 0] > "2018"] for n, s in read.items()}
    rng = np.random.default_rng(0)
    days = exchange_calendars.get_calendar("XNYS").sessions_in_range("2018-01-02", END)

    def walk():
        return 100 + rng.normal(size=len(days)).cumsum()

    close = walk()
    prices = {"Open": close + 0.1, "High": close + 1, "Low": close - 1, "Close": close}
    pd.DataFrame({"Date": days, **prices, "Volume": 1}).to_csv("SPY.csv", index=False)
    dates, working = days.strftime("%F"), ~days.isin(USFederalHolidayCalendar().holidays())
    made = {name: pd.DataFrame({"DATE": dates, name: walk()})[working] for name in PUBLISHED}
    return Path("SPY.csv"), made


def model_inputs(spy, series):
    """Each bar's date, the features' names, and the values that a model would be given."""
    for name, values in series.items():
        values.to_csv(f"{name}.csv", index=False)
    joined = [{"path": f"{name}.csv"} for name in series]
    plan = Study(
        data={"path": spy, "start": START, "end": END, "series": joined},
        features=[{"kind": "outside", "form": "level"}, {"kind": "outside"}],
        transforms=["difference", "robust", "min_max"],
        model="linear",
    )
    problem = pose(plan, plan.data.load())
    rows = problem.samples.rows[:TRAINING_ROWS]
    train = prepare(problem, rows, hold_out(problem, rows, 1)).train
    return problem.bars["time"].dt.date().to_numpy(), train.names, train.all_features


def test_a_changed_value_first_shows_in_the_bar_after_its_publication(files):
    spy, series = files
    days, names, before = model_inputs(spy, series)
    for which in (0, 1):
        changed = {name: values.copy() for name, values in series.items()}
        for name, values in changed.items():
            dated = values.iloc[:, 0] == list(PUBLISHED[name])[which]
            values[name] = values[name].astype(str).mask(dated, "777")
        after = model_inputs(spy, changed)[2]
        differs = (before != after) & ~(np.isnan(before) & np.isnan(after))
        for name, published in PUBLISHED.items():
            own = [n for n, feature in enumerate(names) if feature.split("_")[1] == name]
            first = days[differs[:, own].any(axis=1)][0]
            known = date.fromisoformat(list(published.values())[which])
            assert first == days[days > known][0], name
