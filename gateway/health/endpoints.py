"""/healthz, /readyz and /metrics, on a thread, so that they answer even if the loop hangs."""

import contextlib
import logging
import socket
import socketserver
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from gateway.config.schema import HealthSettings
from gateway.health.metrics import Metrics

log = logging.getLogger(__name__)

STALLED_AFTER = 30  # seconds


def answer(path: str, metrics: Metrics) -> tuple[int, str]:
    alive = time.monotonic() < metrics.last_pulse + STALLED_AFTER
    serving = any(
        state in ("standby", "listening") for state, _ in list(metrics.platforms.values())
    )
    match path:
        case "/metrics":
            return 200, generate_latest(metrics.registry).decode()
        case "/healthz" | "/readyz" if not alive:
            return 503, "stalled\n"
        case "/readyz" if not metrics.stores_available:
            return 503, "starting, stopping, or without Redis or the archive\n"
        case "/readyz" if metrics.outage:
            return 503, "messages cannot be stored\n"
        case "/readyz" if not serving:
            return 503, "no platform is connected\n"
        case "/healthz" | "/readyz":
            return 200, "ok\n"
    return 404, "Try /healthz, /readyz or /metrics.\n"


@contextlib.contextmanager
def serving(settings: HealthSettings, metrics: Metrics) -> Iterator[None]:
    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            status, body = answer(path, metrics)
            self.send_response(status)
            kind = CONTENT_TYPE_LATEST if path == "/metrics" else "text/plain"
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, format: str, *args: Any) -> None:
            """Probes come every few seconds."""

    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        allow_reuse_address = daemon_threads = True

        def handle_error(self, request: Any, client_address: Any) -> None:
            log.debug("A probe hung up before its answer.")

    try:
        server = None if settings.port is None else Server((settings.host, settings.port), Handler)
    except OSError as error:
        server = None
        log.warning(
            "No health endpoints on %s:%s: %s. Give each bot on a host its own health.port.",
            *(settings.host, settings.port, error.strerror),
        )
    if server is None:
        yield
        return
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
