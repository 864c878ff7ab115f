"""Keeps a peer's process from looking up or reaching any host but this one."""

import sys

LOOPBACK = {None, "", "localhost", "127.0.0.1", "::1"}


def enforce():
    sys.addaudithook(_refuse_other_hosts)


def _refuse_other_hosts(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if isinstance(host, bytes):
        host = host.decode()
    if host not in LOOPBACK:
        raise OSError(f"The comparison allows only loopback, and not {host}.")
