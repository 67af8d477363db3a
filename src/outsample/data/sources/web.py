"""Plain HTTP, for the sources that need no client library."""

from functools import cache
from typing import TYPE_CHECKING, BinaryIO

from outsample.data.sources.job import Job, TryAgain

if TYPE_CHECKING:
    from requests import Session

LARGEST_FILE = 64 << 30
LARGEST_TEXT = 64 << 20


def receive(job: Job, url: str, timeout: float, into: BinaryIO, most: int = LARGEST_FILE) -> bool:
    """One attempt to write what `url` holds `into` a file. False if there is no such thing."""
    from requests import RequestException, Timeout

    try:
        with _session().get(url, stream=True, timeout=timeout) as response:
            if response.status_code == 404:
                return False
            job.check_status(response.status_code, response.headers)
            for block in response.iter_content(1 << 20):
                into.write(block)
                if into.tell() > most:
                    raise job.refusal(f"the answer is over {most >> 20:,} MB. Check any `url`.")
    except Timeout:
        raise TryAgain(f"no answer within {timeout:g} seconds") from None
    except RequestException as error:
        raise TryAgain(f"the connection failed or broke off: {type(error).__name__}") from None
    return True


@cache
def _session() -> "Session":
    """Shared, so that thousands of small files take one connection."""
    from requests import Session

    return Session()
