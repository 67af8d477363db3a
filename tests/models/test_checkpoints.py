import pytest

from outsample.models.checkpoints import Checkpoints


@pytest.mark.parametrize(
    ("losses", "scores", "kept", "stopped"),
    [
        pytest.param([5, 4, 3, 2, 1], [1, 2, 0, 1, 9], 1, 3, id="the score outranks the loss"),
        pytest.param([5, 4, 6, 7, 1], [None] * 5, 1, 3, id="all void, so the loss decides"),
        pytest.param([1, 2, 3, 4, 5], [None, -3, None, None, 9], 1, 3, id="a loss beats void"),
        pytest.param([5, 4, 3, 2, 1], [-1, None, None, None, 2], 4, None, id="void but learning"),
        pytest.param([5, 4, 3, 4, 5], [-1, 0, 0, 0, 0], 2, 4, id="the loss decides between zeros"),
    ],
)
def test_which_check_is_kept_and_when_the_fit_stops(losses, scores, kept, stopped):
    checkpoints, last = Checkpoints("sharpe", patience=2), None
    for check, pair in enumerate(zip(losses, scores, strict=True)):
        checkpoints.add(*pair)
        if checkpoints.stalled:
            last = check
            break
    assert (checkpoints.best, last) == (kept, stopped)
