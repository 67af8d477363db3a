import numpy as np
import polars as pl
import pytest
from baskets import by_bar, fourteen_pairs, measures_of, pandas_of, ragged
from markets import of_closes, simulated
from polars.testing import assert_frame_equal

from outsample.core.errors import InputError
from outsample.features import Columns, CrossAsset, Rank, Returns


def assert_agrees_with_pandas(feature, bars):
    shared, expected = feature.wide(bars), {}
    for stem, values in measures_of(bars, feature.lags, feature.carry):
        mean = expected[f"basket_{stem}"] = values.mean(axis=1)
        for symbol in values:
            expected[f"{stem}_{symbol}"] = values[symbol]
            expected[f"excess_{stem}_{symbol}"] = values[symbol] - mean
    assert len(shared.names) == len(expected) == 174
    wanted = np.column_stack([expected[name] for name in shared.names])
    np.testing.assert_allclose(shared.values, wanted, atol=3e-8, rtol=1e-6)


def test_the_wide_form_agrees_with_pandas():
    assert_agrees_with_pandas(CrossAsset(), ragged(symbols=14, gaps=0.05))


def test_the_wide_form_agrees_with_pandas_on_real_pairs(market_data):
    assert_agrees_with_pandas(CrossAsset(), fourteen_pairs(market_data))


def test_each_bar_gets_its_own_values_in_either_form():
    bars, options = ragged(), {"lags": (5, 40), "carry": 3}
    own, wide = (CrossAsset(form=form, **options).compute(bars) for form in ("own", "wide"))
    assert (own.shape, wide.shape) == ((bars.height, 12), (bars.height, 36))
    for stem, values in measures_of(bars, **options):
        value, excess = by_bar(values, bars), by_bar(values.sub(values.mean(axis=1), axis=0), bars)
        np.testing.assert_allclose(own[stem], value, atol=3e-8)
        np.testing.assert_allclose(own[f"excess_{stem}"], excess, atol=3e-8)
        assert own[f"basket_{stem}"].equals(wide[f"basket_{stem}"])


@pytest.mark.parametrize(
    "feature", [CrossAsset(lags=(5,)), CrossAsset(lags=(5,), form="own"), Rank()]
)
def test_a_symbol_leaves_no_trace_before_it_lists(feature):
    bars = ragged()
    early = bars["end"] <= bars["end"].median()
    before, whole = feature.compute(bars.filter(early)), feature.compute(bars).filter(early)
    assert_frame_equal(before, whole[before.columns], check_exact=True)
    assert all(column.count() == 0 for column in whole.drop(before.columns))


def test_a_price_with_no_log_counts_as_missing():
    values = CrossAsset(lags=(1,), carry=0, form="own").compute(of_closes([1, 2, -1, 0, 4, 8]))
    assert values["log_return_1"].is_not_null().to_list() == [0, 1, 0, 0, 0, 1]


def test_too_many_symbols_are_sent_to_the_own_form():
    bars = simulated(5, symbols=100)
    with pytest.raises(InputError, match=r"1,206 columns.*form: own"):
        CrossAsset().compute(bars)
    assert CrossAsset(form="own").compute(bars).width == 18


def test_symbols_with_no_clock_in_common_are_refused():
    apart = pl.duration(seconds=pl.col("symbol").rank("dense"))
    bars = simulated(300, symbols=500).with_columns(pl.col("time", "end") + apart)
    with pytest.raises(InputError, match="share no clock"):
        CrossAsset(form="own").compute(bars)


def test_ranks_agree_with_pandas():
    bars = ragged(gaps=0.1).with_columns(tied=(pl.col("close") / 5).round())
    ranked = [Returns(lags=(3,)), Columns(names=["tied"])]
    ours = Rank(of=ranked).compute(bars)
    for (column,) in (step.compute(bars).get_columns() for step in ranked):
        groups = pandas_of(bars).assign(value=column.to_numpy()).groupby("end").value
        expected = (groups.rank() - 0.5) / groups.transform("count") - 0.5
        np.testing.assert_allclose(ours[f"rank_{column.name}"], expected, atol=1e-7)


def test_what_all_symbols_share_has_no_rank():
    with pytest.raises(ValueError, match="form: own"):
        Rank(of={"kind": "cross_asset"})
