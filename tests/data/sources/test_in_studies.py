from pathlib import Path

import polars as pl
from markets import simulated

from outsample import Run, Study, predict

FRED = "/graph/fredgraph.csv"


def as_fred(bars):
    rows = bars.select(observation_date=pl.col("time").dt.date(), DGS10="close")
    return rows.write_csv().encode()


def test_fetch_then_run_offline(service, outsample):
    service.files[FRED] = as_fred(simulated(700))
    dates = "--start 2010-01-04 --end 2012-06-29"
    code, out, _ = outsample(f"fetch fred dgs10 {dates} --set url={service.url}")
    assert (code, pl.read_parquet(out.strip()).height) == (0, 700)

    service.go_offline()
    source = f"{{kind: fred, url: '{service.url}'}}"
    Path("s.yaml").write_text(f"data: {{source: {source}, symbol: dgs10, end: 2012-06-29}}")
    assert outsample("run s.yaml --out out")[0] == 0
    data = Run.load("out").summary["data"]
    assert (data["symbols"], data["end"][:10], service.asked) == (["DGS10"], "2012-06-29", [])

    code, _, err = outsample(f"fetch fred DGS2 {dates} --set url={service.url}")
    assert (code, err.count("error: fred DGS2")) == (2, 1)


def test_a_downloaded_series_becomes_a_default_feature(service):
    service.files[FRED] = as_fred(simulated(700, seed=5))
    series = [{"source": {"kind": "fred", "symbol": "DGS10", "url": service.url}}]
    study = Study(data={"series": series}, model="linear")
    run = study.run(simulated(600))
    assert "outside_DGS10_return_1" in run.table("importance")["feature"]
    assert Study.load(run.folder / "study.yaml").run().forecasts.equals(run.forecasts)


def test_predict_brings_a_download_up_to_date(service):
    bars = simulated(700)
    service.files[FRED] = as_fred(bars)
    source = {"kind": "fred", "symbol": "DGS10", "url": service.url, "end": "2012-06-29"}
    run = Study(data={"source": source}, model="linear", split="holdout").run()
    history = predict(run).history
    assert str(history["time"][0].date()) == "2012-06-29"
    assert history["time"][-1] == bars["time"][-1]
