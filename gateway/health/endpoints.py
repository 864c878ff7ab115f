"""Serves /healthz, /readyz and /metrics on a thread, so that they answer if the event loop hangs.

Programs read the answers, which are therefore not translated.
"""

import contextlib
import logging
import socket
import socketserver
import threading
import time
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from gateway.config.schema import HealthSettings
from gateway.health.metrics import Metrics

log = logging.getLogger(__name__)

STALLED_AFTER = 30  # seconds without a pulse from the event loop
_REQUEST_TIMEOUT_SECONDS = 5
_SHUTDOWN_POLL_SECONDS = 0.1


class Response(NamedTuple):
    """The answer to one request."""

    status: HTTPStatus
    body: str
    content_type: str = "text/plain"


def answer(path: str, metrics: Metrics) -> Response:
    """Return the response to a GET request for this path."""
    if path == "/metrics":
        page = generate_latest(metrics.registry).decode()
        return Response(HTTPStatus.OK, page, CONTENT_TYPE_LATEST)
    if path not in ("/healthz", "/readyz"):
        return Response(HTTPStatus.NOT_FOUND, "Try /healthz, /readyz or /metrics.\n")
    if time.monotonic() >= metrics.last_pulse + STALLED_AFTER:
        return Response(HTTPStatus.SERVICE_UNAVAILABLE, "stalled\n")
    if path == "/readyz" and (reason := _why_not_ready(metrics)):
        return Response(HTTPStatus.SERVICE_UNAVAILABLE, f"{reason}\n")
    return Response(HTTPStatus.OK, "ok\n")


def _why_not_ready(metrics: Metrics) -> str | None:
    if not metrics.stores_available:
        return "starting, stopping, or without Redis or the archive"
    if metrics.outage:
        return "messages cannot be stored"
    platforms = list(metrics.platforms.values())  # a copy, since another thread changes them
    if not any(platform.is_up for platform in platforms):
        return "no platform is connected"
    return None


class _Handler(BaseHTTPRequestHandler):
    server: "_Server"
    timeout = _REQUEST_TIMEOUT_SECONDS

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        response = answer(path, self.server.metrics)
        self.send_response(response.status)
        self.send_header("Content-Type", response.content_type)
        self.end_headers()
        self.wfile.write(response.body.encode())

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, since probes come every few seconds."""


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, host: str, port: int, metrics: Metrics) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.metrics = metrics
        super().__init__((host, port), _Handler)

    def handle_error(self, request: object, client_address: object) -> None:
        log.debug("A probe hung up before its answer.")


@contextlib.contextmanager
def serving(settings: HealthSettings, metrics: Metrics) -> Iterator[None]:
    """Serve the endpoints until the block ends. If the port is off or taken, go on without."""
    server = _bind(settings, metrics)
    if server is None:
        yield
        return
    with server:
        thread = threading.Thread(
            target=server.serve_forever, args=[_SHUTDOWN_POLL_SECONDS], daemon=True
        )
        thread.start()
        try:
            yield
        finally:
            server.shutdown()


def _bind(settings: HealthSettings, metrics: Metrics) -> _Server | None:
    if settings.port is None:
        return None
    try:
        return _Server(settings.host, settings.port, metrics)
    except OSError as error:
        log.warning(
            "No health endpoints on %s:%s: %s. Give each bot on a host its own health.port.",
            settings.host,
            settings.port,
            error.strerror,
        )
        return None
