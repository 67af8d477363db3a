"""Dates and times as a study writes them."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any

from pydantic import BeforeValidator


def _moment(given: Any) -> date:
    # Pydantic alone would take midnight for a date, and 2020 for a second in 1970.
    if not isinstance(given, date):
        text = str(given)
        try:
            given = (date if len(text) <= 10 else datetime).fromisoformat(text)
        except ValueError:
            raise ValueError(
                f"'{text}' is not a date or time. Write it like 2024-01-31 or 2024-01-31 09:30."
            ) from None
    return instant(given) if isinstance(given, datetime) else date(*given.timetuple()[:3])


def instant(moment: date) -> datetime:
    """When `moment` begins, in UTC."""
    if not isinstance(moment, datetime):
        return datetime.combine(moment, time(), UTC)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def stop(moment: date) -> datetime:
    """When a span that ends with `moment` is over: a date is included, and a time is not."""
    if isinstance(moment, datetime) or moment == date.max:
        return instant(moment)
    return instant(moment) + timedelta(days=1)


Moment = Annotated[datetime | date, BeforeValidator(_moment)]
