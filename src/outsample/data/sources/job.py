"""One call of `fetch`: its dates, its progress and notes, and its patience with a service."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from time import sleep
from typing import TypeVar

from outsample.core.errors import InputError

Progress = Callable[[str, int, int], None]
Span = tuple[datetime, datetime]  # The first instant is in it, and the second is not.
Answer = TypeVar("Answer")

ATTEMPTS = 5
FIRST_WAIT = 0.5
LONGEST_WAIT = 120
RATE_LIMIT_WAIT = 10  # For a server that says "too many" but not how long to wait.


class TryAgain(Exception):
    """A fault that may pass. `wait` is the seconds that the server asked for."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class Unreachable(InputError):
    """A service gave no usable answer, however often it was asked."""


def now() -> datetime:
    return datetime.now(UTC)


def shown(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}".removesuffix(" 00:00")


@dataclass
class Job:
    """`start` and `stop` are None where the user left that side open."""

    start: datetime | None
    stop: datetime | None
    progress: Progress | None
    label: str = ""
    began: datetime = field(default_factory=lambda: now())
    outage: str | None = None

    def span(self, earliest: datetime) -> Span:
        """The wanted time, between the source's `earliest` and the present."""
        start, stop = max(self.start or earliest, earliest), self.stop or self.began
        if start >= min(stop, self.began):
            raise self.nothing_found()
        return start, min(stop, self.began)

    def require_start(self) -> None:
        if self.start is None:
            raise self.refusal("the whole history is too large to take by default. Set `start`.")

    def report(self, done: int, total: int) -> None:
        if self.progress:
            self.progress(self.label, done, total)

    def note(self, sentence: str) -> None:
        logging.getLogger("outsample").info("%s: %s", self.label, sentence)

    def refusal(self, message: str) -> InputError:
        return InputError(f"{self.label}: {message}")

    def nothing_found(self) -> InputError:
        since = f" from {shown(self.start)}" if self.start else ""
        until = f" before {shown(self.stop)}" if self.stop else ""
        return self.refusal(f"no data was found{since}{until}. Check the symbol and the dates.")

    def ask(self, request: Callable[[], Answer]) -> Answer:
        """Repeat `request` while it raises `TryAgain`, a bounded number of times."""
        attempt = 0
        while not self.outage:  # Once a service is down, further symbols do not wait for it.
            try:
                return request()
            except TryAgain as fault:
                wait = max(fault.wait, FIRST_WAIT * 2**attempt)
                attempt += 1
                if wait > LONGEST_WAIT:
                    self.outage = f"{fault}, and asked for a pause of {wait:,.0f} seconds"
                elif attempt == ATTEMPTS:
                    self.outage = f"{fault}, in {ATTEMPTS} tries"
                else:
                    sleep(wait)
        raise Unreachable(self.outage)

    def check_status(self, status: int, headers: Mapping[str, str]) -> None:
        """Raise the right kind of error for an HTTP status that is not success."""
        answer = f"the server answered {status}"
        if status == 418:  # Exchanges lengthen this ban for every further request.
            self.outage = f"{answer}, a ban for too many requests"
            raise Unreachable(self.outage)
        if status in (408, 425, 429) or (status >= 500 and status != 501):
            usual = RATE_LIMIT_WAIT if status == 429 else 0
            raise TryAgain(answer, _seconds(headers.get("Retry-After", ""), usual))
        if status >= 300:
            raise self.refusal(
                f"{answer}. Check the symbol, the dates and any `url`, and that the service is "
                "open to your country."
            )

    def make_do(self, missing: list[Span], wanted: Span, fault: Unreachable) -> None:
        """Accept the cache if all it lacks lies on a side left open, and otherwise refuse."""
        open_stop = self.stop is None or self.stop > self.began
        for first, last in missing:
            at_start, at_stop = first <= wanted[0], last >= wanted[1]
            open_side = (at_start and self.start is None) or (at_stop and open_stop)
            if (at_start and at_stop) or not open_side:
                raise Unreachable(
                    f"{self.label}: the download failed ({fault}), and the cache lacks "
                    f"{shown(first)} to {shown(last)}. Check the connection and run it again, "
                    "which keeps what has arrived, or choose other dates."
                ) from None
        lacking = " and ".join(f"{shown(first)} to {shown(last)}" for first, last in missing)
        self.note(f"The download failed ({fault}), so the cache is used. It lacks {lacking}.")


def uncovered(wanted: Span, covered: list[Span]) -> list[Span]:
    """The parts of `wanted` outside all of `covered`, in order."""
    cursor, stop = wanted
    gaps = []
    for first, last in sorted([*covered, (stop, stop)]):
        if cursor < min(first, stop):
            gaps.append((cursor, min(first, stop)))
        cursor = max(cursor, last)
    return gaps


def _seconds(retry_after: str, usual: float) -> float:
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    try:
        return Retry().parse_retry_after(retry_after)
    except (InvalidHeader, ValueError, OverflowError):
        return usual
