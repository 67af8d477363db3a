"""A local server for the real clients to talk to, and a guard that keeps them on this machine."""

import json
import logging
import socket
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

import pytest


class Service(ThreadingHTTPServer):
    """Serves `files`, or what `answer(path, query)` returns, after any queued `faults`.

    An answer is a body, a status, a (status, headers, body), or None to hang up.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.faults, self.asked = {}, [], []
        self.answer = lambda path, query: self.files.get(path, 404)

    def go_offline(self):
        self.answer = lambda path, query: None
        self.asked.clear()

    def names(self):
        """The last parts of the paths asked for since the previous call."""
        asked, self.asked = self.asked, []
        return [path.rpartition("/")[2] for path, _ in asked]

    def handle_error(self, request, address):
        pass  # Clients that time out or are killed leave broken pipes.


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        service, url = self.server, urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        service.asked.append((url.path, query))
        answer = service.faults.pop(0) if service.faults else service.answer(url.path, query)
        if answer is None:
            return
        if not isinstance(answer, tuple):
            answer = (answer, {}, b"") if isinstance(answer, int) else (200, {}, answer)
        status, headers, body = answer
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def service():
    with Service() as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    from curl_cffi.requests import Session

    def guard(owner, name, host_of):
        real = getattr(owner, name)

        def guarded(*args, **options):
            if (host := host_of(*args)) != "127.0.0.1":
                pytest.fail(f"a test tried to reach {host}")
            return real(*args, **options)

        monkeypatch.setattr(owner, name, guarded)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    guard(socket, "getaddrinfo", lambda host, *_: host)
    guard(socket.socket, "connect", lambda _, address: address[0])
    # libcurl opens its own sockets.
    guard(Session, "request", lambda _, method, url: urlsplit(url).hostname)


@pytest.fixture(autouse=True)
def waits(monkeypatch, caplog):
    """The pauses that retries asked for. None is really taken."""
    asked = []
    monkeypatch.setattr("outsample.data.sources.job.sleep", asked.append)
    caplog.set_level(logging.INFO, "outsample")
    return asked


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Sets the present, in UTC."""

    def set_to(text):
        moment = datetime.fromisoformat(text).replace(tzinfo=UTC)
        monkeypatch.setattr("outsample.data.sources.job.now", lambda: moment)

    set_to("2025-06-15 12:00")
    return set_to


@pytest.fixture
def cached(tmp_path):
    """Lists the names of the downloaded files, half-written ones too."""
    return lambda: sorted(
        file.name
        for file in (tmp_path / "cache" / "downloads").rglob("*")
        if file.is_file() and file.name not in (".lock", "index.json")
    )
