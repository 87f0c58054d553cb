"""The address at which a class can reach this server."""

import socket
from contextlib import suppress
from functools import cache
from ipaddress import ip_address

import psutil


@cache
def public_host() -> str:
    """Nothing, if the server listens on this machine only."""
    with suppress(psutil.Error):
        sockets = psutil.Process().net_connections("tcp")
        listening = [one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN]
        if any(ip_address(address).is_unspecified for address in listening):
            return next(iter(_network_addresses()), socket.gethostname())
    return ""


def _network_addresses() -> list[str]:
    """The busiest network first, since the quiet ones belong to containers and the like."""
    traffic, states = psutil.net_io_counters(pernic=True), psutil.net_if_stats()
    found = [
        (traffic[name].bytes_recv, entry.address)
        for name, entries in psutil.net_if_addrs().items()
        if name in traffic and name in states and states[name].isup
        for entry in entries
        if entry.family == socket.AF_INET and not ip_address(entry.address).is_loopback
    ]
    return [address for _, address in sorted(found, reverse=True)]
