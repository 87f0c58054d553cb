"""A learner into a checkpoint, and back, with every attribute of its brains."""

import json
from typing import Any

import numpy as np

from forager_abm import names
from forager_abm.core.checkpoints import Checkpoint, read_checkpoint
from forager_abm.files import PathLike, sole_writer
from forager_abm.learning.params import A_WORLDS_OWN, brain_class
from forager_abm.learning.roster import Life, Population
from forager_abm.learning.storing import PLAIN, Store, storable
from forager_abm.usercode.loading import tidy_name

KIND, VERSION = "learner", 1
COUNTS = ("_features", "_learning", "_rewards_used", "_rewards_lost", "_history", "_rng")
OF_A_LIFE = ("forager", "state", "action", "reward")
OF_A_POPULATION = ("model_class", "step", "arrivals", "unchecked", "born")


def save(learner: Any, folder: PathLike, force: bool) -> None:
    with sole_writer(folder, force, folder=True):
        saved = checkpoint_of(learner)
        restored(type(learner), saved, learner.brain_class)  # what would not load is not saved
        saved.save(folder)


def load(cls: type, folder: PathLike, brain: Any) -> Any:
    saved = read_checkpoint(folder)
    if saved.world != KIND:
        raise ValueError(f"{folder} holds a brain for the {saved.world} world, not a Learner")
    if saved.settings["learner_version"] > VERSION:
        raise ValueError(f"{folder} was saved by a newer forager-abm: upgrade it")
    theirs = saved.settings["brain_class"]
    if brain is None and saved.brain not in names.BRAINS:
        raise ValueError(
            f"{folder} holds a {theirs}, and loading runs no code: "
            f"give the class, as in Learner.load(folder, brain={theirs})"
        )
    found = brain_class(tidy_name(brain or saved.brain))
    if brain and found.__name__ != theirs:
        raise ValueError(f"{folder} holds a {theirs}, not a {found.__name__}")
    return restored(cls, saved, found)


def checkpoint_of(learner: Any) -> Checkpoint:
    learner._roster.end_the_removed()
    store, roster, isolation = Store(), learner._roster, learner._guard.isolation
    state = {name: store.put(getattr(learner, name), name) for name in COUNTS} | {
        "given": store.put(_given(learner.params), "a parameter"),
        "actions": store.put(learner.action_names or learner.actions, "actions"),
        "generators": store.put(isolation and isolation.generators, "generators"),
        "hosts": [_put_host(store, key, host) for key, host in learner._hosts.items()],
        "populations": [_put_population(store, one) for one in roster.populations],
        "latest": roster.latest in roster.populations and roster.populations.index(roster.latest),
        "arrivals": roster.arrivals,
    }
    settings = {
        "learner_version": VERSION,
        "brain_class": learner.brain_class.__name__,
        "actions": learner.actions,
        "shared": learner.shared,
        "seed": learner.seed,
        "parameters": {name: repr(value) for name, value in _given(learner.params).items()},
    }
    arrays = store.arrays | {"state": np.frombuffer(json.dumps(state).encode(), np.uint8)}
    return Checkpoint(KIND, learner.brain_name, settings, arrays)


def restored(cls: type, saved: Checkpoint, brain: type) -> Any:
    store, state = Store(saved.arrays), json.loads(saved.arrays["state"].tobytes())
    learner = cls(
        saved.brain if saved.brain in names.BRAINS else brain,
        store.take(state["actions"]),
        shared=saved.settings["shared"],
        rng=saved.settings["seed"],
        **store.take(state["given"]),
    )
    learner.brain_name, learner._features = saved.brain, state["_features"]
    learner._hosts = dict(_take_host(store, learner, one) for one in state["hosts"])
    for name in COUNTS:  # after the brains, since making one may draw numbers
        setattr(learner, name, store.take(state[name], getattr(learner, name)))
    if learner._guard.isolation:
        learner._guard.isolation.generators = store.take(state["generators"])
    roster = learner._roster
    roster.populations = [_take_population(store, learner, one) for one in state["populations"]]
    roster.latest, roster.arrivals = roster.populations[state["latest"]], state["arrivals"]
    return learner


def _given(params: Any) -> dict[str, Any]:
    given = sorted(params.given().items())
    return {name: value for name, value in given if name not in (*A_WORLDS_OWN, "brain")}


def _put_key(store: Store, key: Any, what: str) -> Any:
    if not _is_plain(key := storable(key)):
        raise ValueError(
            f"cannot save {what} {key!r:.60}: use numbers, text, enums, dataclasses and tuples"
        )
    return store.put(key, what)


def _is_plain(key: Any) -> bool:
    return all(map(_is_plain, key)) if isinstance(key, tuple | frozenset) else type(key) in PLAIN


def _put_host(store: Store, key: Any, host: Any) -> dict[str, Any]:
    rows = host.states.rows
    return {
        "key": _put_key(store, key, "the agent"),
        "sizes": [host.setup.states, host.setup.foragers],
        "free": host.free,
        "has_masks": host.has_masks,
        "states": [[_put_key(store, state, "the state"), row] for state, row in rows.items()],
        "counts": [host.states.lookups, host.states.with_floats],
        "brain": store.put(host.in_python(), host.cls.__name__),
        "trainer": store.put(getattr(host, "trainer", None), "the trainer"),
    }


def _take_host(store: Store, learner: Any, saved: dict[str, Any]) -> tuple[Any, Any]:
    host = learner._new_host(*saved["sizes"])
    host.free, host.has_masks, states = saved["free"], saved["has_masks"], host.states
    states.rows = {store.take(state): row for state, row in saved["states"]}
    (states.lookups, states.with_floats), states.has_stand_ins = saved["counts"], True
    store.take(saved["brain"], host.brain, host.cls.__name__)
    store.take(saved["trainer"], getattr(host, "trainer", None))
    return store.take(saved["key"]), host


def _put_population(store: Store, population: Population) -> dict[str, Any]:
    lives = [
        [_put_key(store, key, "the agent"), bool(life.host), *(getattr(life, n) for n in OF_A_LIFE)]
        for key, life in population.lives.items()
    ]
    return {name: getattr(population, name) for name in OF_A_POPULATION} | {"lives": lives}


def _take_population(store: Store, learner: Any, saved: dict[str, Any]) -> Population:
    population = Population(**{name: saved[name] for name in OF_A_POPULATION})
    for saved_key, has_host, *last in saved["lives"]:
        key = store.take(saved_key)
        host = learner._hosts[None if learner.shared else key] if has_host else None
        population.lives[key] = Life(key, population, None, host, *last)
    return population
