"""BitMEX's dumps, and through them the retries and the cache that all dumps share."""

import gzip
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from threading import Event

import pytest

from outsample.core.errors import InputError
from outsample.data import read_bars
from outsample.data.sources import Bitmex

HEADER = "timestamp,symbol,side,size,price\n"


def dump(day):
    rows = "".join(
        f"2020-03-{day:02}D00:0{n}:02.364320000,XBTUSD,Sell,20,{day}{n}\n" for n in (0, 1)
    )
    return gzip.compress((HEADER + rows).encode(), mtime=0)


def path(day):
    return f"/data/trade/202003{day:02}.csv.gz"


def names(*days):
    return [f"202003{day:02}.csv.gz" for day in days]


@pytest.fixture
def fetch(service):
    service.files = {path(day): dump(day) for day in range(1, 10)}

    def run(first, last, progress=None, **options):
        end = last and f"2020-03-{last:02}"
        source = Bitmex(url=service.url, start=f"2020-03-{first:02}", end=end, **options)
        return source.fetch(progress)

    return run


def test_dumps_are_kept_as_they_came_and_read_as_bars(fetch):
    steps = []
    files = fetch(2, 3, lambda *step: steps.append(step))
    assert [file.read_bytes() for file in files] == [dump(2), dump(3)]
    assert steps == [("bitmex", done, 2) for done in (0, 1, 2)]
    assert read_bars(files, every="1m")["close"].to_list() == [20, 21, 30, 31]


def test_only_missing_days_are_asked_for(fetch, service):
    _, fourth = fetch(3, 4)
    service.names()
    assert [file.name for file in fetch(2, 5)] == names(2, 3, 4, 5)
    assert service.names() == names(2, 5)
    fourth.unlink()
    fetch(2, 5)
    assert service.names() == names(4)


def test_a_gap_is_noted_and_remembered_but_a_missing_tail_is_asked_again(fetch, service, caplog):
    del service.files[path(7)]
    service.files[path(8)] = gzip.compress(HEADER.encode())
    assert [file.name for file in fetch(6, 10)] == names(6, 9)
    assert "3 of 5 days: 2020-03-07, 2020-03-08, 2020-03-10" in caplog.text
    service.names()
    fetch(6, 10)
    assert service.names() == names(10)


def test_a_recent_gap_may_only_be_late(fetch, service, clock):
    clock("2020-03-09 12:00")
    del service.files[path(7)]
    assert [file.name for file in fetch(6, None)] == names(6, 8)
    service.files[path(7)] = dump(7)
    assert [file.name for file in fetch(6, None)] == names(6, 7, 8)


def test_finding_nothing_is_refused_and_not_remembered(fetch, service):
    with pytest.raises(InputError, match="no data was found from 2020-03-11"):
        fetch(11, 12)
    service.files[path(11)] = dump(11)
    assert len(fetch(11, 12)) == 1


@pytest.mark.parametrize(
    "fault",
    [
        None,
        503,
        dump(1)[:-9],
        (200, {"Content-Length": 9999}, dump(1)),
        b"<html>\nSign in\n</html>",
        b"",
    ],
    ids=["hang-up", "503", "cut gzip", "cut body", "page", "empty"],
)
def test_faults_are_retried_within_bounds_and_never_cached(fetch, service, waits, cached, fault):
    service.faults = [fault] * 6
    with pytest.raises(InputError, match=r"in 5 tries.*lacks 2020-03-01"):
        fetch(1, 1)
    assert (waits, cached()) == ([0.5, 1, 2, 4], [])
    assert fetch(1, 1)[0].read_bytes() == dump(1)


def test_retry_after_is_honoured(fetch, service, waits):
    later = format_datetime(datetime.now(UTC) + timedelta(seconds=100), usegmt=True)
    service.faults = [(429, {"Retry-After": wait}, b"") for wait in (7, later, "soon")]
    fetch(1, 1)
    assert waits == [7, pytest.approx(80, abs=20), 10]


@pytest.mark.parametrize("fault", [400, 403, 418, 451, (429, {"Retry-After": 3600}, b"")])
def test_lasting_faults_are_not_retried(fetch, service, waits, fault):
    service.faults = [fault]
    with pytest.raises(InputError, match="the server answered 4"):
        fetch(1, 3)
    assert (waits, service.names()) == ([], names(1))


def test_a_silent_server_times_out(fetch, service):
    over = Event()
    service.answer = lambda *_: over.wait() and None
    with pytest.raises(InputError, match=r"no answer within 0\.02 seconds"):
        fetch(1, 1, timeout=0.02)
    over.set()


def test_offline(fetch, service, caplog):
    files = fetch(2, 4)
    service.go_offline()
    assert (fetch(2, 4), service.asked) == (files, [])
    assert fetch(2, None) == files
    assert "the cache is used. It lacks 2020-03-05 to 2025-06-15" in caplog.text
    for first, last in [(2, 5), (1, None), (6, None)]:
        with pytest.raises(InputError, match="the cache lacks"):
            fetch(first, last)


def downloader(service):
    options = f"url={service.url!r}, start='2020-03-01', end='2020-03-09'"
    code = f"from outsample.data.sources import Bitmex; assert len(Bitmex({options}).fetch()) == 9"
    return subprocess.Popen([sys.executable, "-c", code])


def test_two_processes_finish_what_a_killed_one_began(fetch, service, cached):
    def kill_on_the_fourth(asked, _):
        return doomed.kill() if asked == path(4) else service.files[asked]

    usual, service.answer = service.answer, kill_on_the_fourth
    doomed = downloader(service)
    doomed.wait()
    assert cached()[0].endswith(".partial")
    service.answer = usual
    service.names()
    assert [each.wait() for each in [downloader(service), downloader(service)]] == [0, 0]
    assert service.names() == names(*range(4, 10))
    assert cached() == names(*range(1, 10))
