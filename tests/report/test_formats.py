import pytest

from outsample.report import formats


@pytest.mark.parametrize(
    ("show", "value", "shown"),
    [
        (formats.gain, 0.1234, "+12.3%"),
        (formats.gain, -0.25, "\N{MINUS SIGN}25.0%"),
        (formats.share, -1e-9, "0.0%"),
        (formats.count, 1234567.8, "1,234,568"),
        (formats.decimal, None, formats.MISSING),
        (formats.days, 1500, "1,500 days"),
        (formats.days, 0.25, "6 hours"),
        (formats.days, 1 / 96, "15 minutes"),
        (formats.holding, 0, "Within a bar"),
        (formats.holding, 3, "3 days"),
        (formats.date, "2024-03-10T07:00:00+00:00", "2024-03-10"),
    ],
)
def test_values_are_shown_in_a_readers_units(show, value, shown):
    assert show(value) == shown


def test_extreme_figures_stay_short_and_true():
    assert formats.gain(4.2e12) == "+4.2e+14%"
    assert formats.p_value(1e-9) == "< 0.0001"
