"""Plain sentences on what the evidence shows. They never decide the verdict."""

from outsample.evidence.accuracy import Accuracy
from outsample.evidence.bounce import SURVIVES

BEATS_NAIVE = 0.05
MOSTLY = 0.5**0.5  # the correlation at which the latest move explains half of a forecast

NO_BETTER = (
    "The forecast is no better than the naive one: its errors are not smaller by more than luck "
    "would give."
)
TRAILS = (
    "The forecast only trails the last price: it mostly repeats the latest move, and does not "
    "beat the naive forecast."
)


def on_forecast(accuracy: Accuracy | None, echo: float | None) -> list[str]:
    """`echo` is the forecast's correlation with the latest move."""
    if accuracy is not None and accuracy.p_value <= BEATS_NAIVE:
        return []
    return [NO_BETTER, TRAILS] if echo is not None and echo >= MOSTLY else [NO_BETTER]


def on_delay(on_time: float, late: float) -> list[str]:
    """From the net returns with orders filled as the study says, and one bar later."""
    if on_time <= 0 or late > SURVIVES * on_time:
        return []
    lost = "The profit" if late <= 0 else "Most of the profit"
    return [
        f"{lost} is gone when orders are filled one bar late: {on_time:+,.1%} becomes {late:+,.1%}."
    ]
