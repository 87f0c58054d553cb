"""Gives a run its own state of the global generators of `random`, NumPy and torch."""
# ruff: noqa: NPY002

import ctypes
import operator
import random
import secrets
import sys
import threading
from typing import Any, SupportsIndex

import numpy as np

type Seed = SupportsIndex | None

one_run_at_a_time = threading.RLock()  # held while a run has the process's global state
_TwisterMemory = ctypes.c_char * (624 * 4 + 4)  # MT19937's words, and its position in them
_SPAWNED = 2**31  # the stream from which `choose_seed` draws inside a run


class _EnteredGenerators(threading.local):
    def __init__(self) -> None:
        self.stack: list[tuple[GlobalGenerators, list[Any]]] = []  # with the states outside each


_entered = _EnteredGenerators()


class GlobalGenerators:
    """Inside `with`, they begin from this seed, or carry on. Outside, they are as they were."""

    def __init__(self, seed: int) -> None:
        self.seed, self.seeds_given = seed, 0
        self.states: list[Any] | None = None
        self.is_single_use = False  # and inside another, so that no state need be kept or put back

    def __enter__(self) -> None:
        one_run_at_a_time.acquire()
        _entered.stack.append((self, [] if self.is_single_use else _take_states()))
        if self.states:
            _put_states(self.states)
            return
        random.seed(self.seed)
        np.random.seed(self.seed % 2**32)
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(self.seed % 2**63)

    def __exit__(self, *_: object) -> None:
        try:
            if outside := _entered.stack.pop()[1]:
                self.states = _take_states()
                _put_states(outside)
        finally:
            one_run_at_a_time.release()


def choose_seed(seed: Seed) -> int:
    """The given seed as a plain integer, or a new one that a spreadsheet keeps exactly.

    Inside a run, as for a `Learner` in a swept model, a new one follows from the run's seed.
    """
    if seed is None and _entered.stack:
        run, _ = _entered.stack[-1]
        run.seeds_given += 1
        spawned = np.random.SeedSequence(run.seed, spawn_key=(_SPAWNED, run.seeds_given))
        return int(spawned.generate_state(1)[0]) // 2
    if seed is None:
        return secrets.randbelow(2**31)
    if not isinstance(seed, SupportsIndex) or operator.index(seed) < 0:
        raise ValueError(f"the seed (rng) must be a whole number from 0 up, not {seed!r}")
    return operator.index(seed)


def _take_states() -> list[Any]:
    torch = sys.modules.get("torch")
    return [random.getstate(), _take_numpy_state(), torch and torch.get_rng_state()]


def _put_states(states: list[Any]) -> None:
    plain, numpy, torch = states
    random.setstate(plain)
    if isinstance(numpy, bytes):
        np.random.set_bit_generator(bits := np.random.get_bit_generator())  # drops a spare normal
        _TwisterMemory.from_address(bits.ctypes.state_address).raw = numpy
    else:
        np.random.set_state(numpy)
    if torch is not None:
        sys.modules["torch"].set_rng_state(torch)


def _take_numpy_state() -> Any:
    """Its bytes, if those are all there is to it: `get_state` and `set_state` take 80 µs.

    NumPy makes normal draws in pairs, and keeps the spare one elsewhere. One draw shows whether
    it has one. That spoils the state, so the caller must put another in its place.
    """
    if type(bits := np.random.get_bit_generator()) is not np.random.MT19937:
        return np.random.get_state(legacy=False)
    memory = _TwisterMemory.from_address(bits.ctypes.state_address)
    before, normal = memory.raw, np.random.standard_normal()
    if memory.raw != before:
        return before
    return np.random.get_state(legacy=False) | {"has_gauss": 1, "gauss": normal}
