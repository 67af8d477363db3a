import pytest

from outsample import Study


@pytest.mark.parametrize(
    ("section", "key"),
    [
        ({"label": {"horizon": True}}, "horizon"),
        ({"backtest": {"fee_bps": False}}, "fee_bps"),
        ({"backtest": {"take_profit": True}}, "take_profit"),
        ({"features": [{"kind": "returns", "lags": [2, True]}]}, "lags"),
        ({"seed": True}, "seed"),
    ],
)
def test_true_and_false_are_not_numbers(section, key):
    with pytest.raises(ValueError, match=f"'{key}' takes a number, not true or false"):
        Study(**section)


def test_a_switch_takes_true():
    assert Study(backtest={"flat_at_close": True}).backtest.flat_at_close is True
