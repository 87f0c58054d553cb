"""A server as the app's host. Its visitors share its cores, and reach it over a network."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from ipaddress import ip_address
from typing import Any

import psutil

from forager_abm import names
from forager_abm.engine.run import Run
from forager_abm.params.composing import run_params
from forager_abm.ui.hosts.background import BackgroundCompiler, TrainingProcess
from forager_abm.ui.workspace import AppHost, TrainingJob

CROWDED_SECONDS = 0.5  # how long after someone's gesture the server counts as in demand
CROWDED_SLICE_SECONDS, CROWDED_REST_SECONDS = 0.008, 0.08
SOON_SECONDS, LATER_SECONDS = 0.02, 0.2


class Classroom(AppHost):
    """Slow work, such as 100 seeds, is done for one visitor at a time, and gives way to clicks."""

    can_train = True

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._crowded_until = self._resting_until = 0.0
        self._last_visitor = 0
        self._compiler = BackgroundCompiler()

    def train(self, world: type, settings: dict[str, Any]) -> TrainingJob:
        return TrainingProcess(world, settings)

    def compiles(self, run: Run) -> bool:
        """Python plays until the machine code is there, so that no click waits for it."""
        if not run.can_compile:
            return False
        if self._compiler.has_done(run) or run.has_machine_code():
            return True
        self._compiler.order(run)
        return False

    def public_name(self) -> str:
        return public_address()

    def note_gesture(self, visitor: object) -> None:
        if self._last_visitor != id(visitor):
            self._last_visitor = id(visitor)
            self._crowded_until = time.monotonic() + CROWDED_SECONDS

    def take_turn(self, work: Callable[[float], bool], deadline: float) -> float:
        if time.monotonic() < self._resting_until or not self._lock.acquire(blocking=False):
            return LATER_SECONDS
        try:
            is_crowded = time.monotonic() < self._crowded_until
            work(time.perf_counter() + CROWDED_SLICE_SECONDS if is_crowded else deadline)
        finally:
            now = time.monotonic()
            self._resting_until = now + CROWDED_REST_SECONDS * (now < self._crowded_until)
            self._lock.release()
        return LATER_SECONDS if self._resting_until > now else SOON_SECONDS


def load_kernels() -> None:
    """The networks' and the Bayesian's arithmetic, before anyone can click.

    NumPy could stand in for their machine code, but it rounds otherwise, and a seed would then give
    one history on a new install and another later.
    """
    for brain, world in names.KERNEL_USERS.items():
        params = run_params(world, brain=brain)
        learns_at_once = {"batch_size": 1} if "batch_size" in params.values else {}
        run = Run(params.but(**learns_at_once), 0)
        run.advance(cycles=10, compiles=False)
        run.table(0)


@cache
def public_address() -> str:
    """Nothing, if the server listens on this machine only."""
    with suppress(psutil.Error):
        sockets = psutil.Process().net_connections("tcp")
        for ip in (one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN):
            if ip_address(ip).is_unspecified:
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
