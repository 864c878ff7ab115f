"""Readiness and watchdog notices for systemd."""

import logging
import os
import socket

log = logging.getLogger(__name__)


def notify(state: str) -> None:
    """Send systemd a notice such as `READY=1`. Outside systemd, do nothing."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    if address.startswith("@"):  # how systemd writes an abstract socket's name
        address = "\0" + address[1:]
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify_socket:
            notify_socket.setblocking(False)
            notify_socket.sendto(state.encode(), address)
    except OSError as error:
        log.warning("Cannot notify systemd: %s.", error.strerror)
