"""Saves a learner as a checkpoint, with every attribute of its brains, and loads it again."""

import json
from typing import Any

import numpy as np

from forager_abm import names
from forager_abm.core.checkpoints import Checkpoint, read_checkpoint
from forager_abm.core.contract import is_built_in
from forager_abm.core.state import PLAIN, VERSION, StateStore
from forager_abm.files import PathLike, sole_writer
from forager_abm.learning.observing import plain_key
from forager_abm.learning.params import brain_class, given_values, learner_params
from forager_abm.learning.roster import AgentRecord, Population
from forager_abm.usercode.loading import tidy_name

KIND = "learner"
ATTRIBUTES = ("_features", "_learning", "_history", "_rng")
OF_A_RECORD = ("forager", "state", "action", "reward", "rewarded")
OF_A_POPULATION = ("model_class", "step", "arrivals", "unchecked", "born")


def save(learner: Any, folder: PathLike, force: bool) -> None:
    with sole_writer(folder, force, folder=True):
        checkpoint_of(learner).save(folder)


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
    store, roster = StateStore(), learner._roster
    state = {name: store.put(getattr(learner, name), name) for name in ATTRIBUTES} | {
        "given": store.put(given_values(learner.params), "a parameter"),
        "states": learner.states,
        "actions": store.put(learner.action_names or learner.actions, "actions"),
        "generators": store.put(learner._guard.generators.states, "generators"),
        "hosts": [_put_adapter(store, key, adapter) for key, adapter in learner._adapters.items()],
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
        "parameters": {name: repr(value) for name, value in given_values(learner.params).items()},
    }
    arrays = store.arrays | {"state": np.frombuffer(json.dumps(state).encode(), np.uint8)}
    saved = Checkpoint(KIND, learner.brain_name, settings, arrays)
    if not is_built_in(learner.brain_class):  # what would not load as it is now is not saved
        loaded = restored(type(learner), saved, learner.brain_class)
        for one, other in zip(learner._adapters.values(), loaded._adapters.values(), strict=True):
            store.check_copy(one.brain, other.brain, one.cls.__name__)
    return saved


def restored(cls: type, saved: Checkpoint, brain: type) -> Any:
    """Pickled learners name this function, so it keeps its name and its arguments."""
    store = StateStore(saved.arrays, saved.settings["learner_version"])
    state = json.loads(saved.arrays["state"].tobytes())
    kind = saved.brain if saved.brain in names.BRAINS else brain
    params: Any = learner_params(kind, brain, {}, store.take(state["given"]))
    unused = params.unused() if hasattr(params, "unused") else {}  # since a change of parameters
    keywords = {name: value for name, value in given_values(params).items() if name not in unused}
    if state.get("states"):
        keywords["states"] = state["states"]
    learner = cls(
        kind,
        store.take(state["actions"]),
        shared=saved.settings["shared"],
        rng=saved.settings["seed"],
        **keywords,
    )
    vars(learner).update(params=params, brain_name=saved.brain, _features=state["_features"])
    learner._adapters = dict(_take_adapter(store, learner, one) for one in state["hosts"])
    for name in ATTRIBUTES:  # after the brains, since making one may draw numbers
        setattr(learner, name, store.take(state[name], getattr(learner, name)))
    learner._guard.generators.states = store.take(state["generators"])
    roster = learner._roster
    roster.populations = [_take_population(store, learner, one) for one in state["populations"]]
    roster.latest, roster.arrivals = roster.populations[state["latest"]], state["arrivals"]
    return learner


def _put_key(store: StateStore, key: Any, what: str) -> Any:
    if not _is_plain(key := plain_key(key)):
        raise ValueError(
            f"cannot save {what} {key!r:.60}: use numbers, text, enums, dataclasses and tuples"
        )
    return store.put(key, what)


def _is_plain(key: Any) -> bool:
    return all(map(_is_plain, key)) if isinstance(key, tuple | frozenset) else type(key) in PLAIN


def _put_adapter(store: StateStore, key: Any, adapter: Any) -> dict[str, Any]:
    rows = adapter.states.rows
    return {
        "key": _put_key(store, key, "the agent"),
        "sizes": [adapter.setup.states, adapter.setup.foragers],
        "free": adapter.free,
        "has_masks": adapter.has_masks,
        "states": [[_put_key(store, state, "the state"), row] for state, row in rows.items()],
        "counts": [adapter.states.lookups, adapter.states.one_offs],
        "brain": store.put(adapter.in_python(), adapter.cls.__name__),
        "trainer": store.put(getattr(adapter, "trainer", None), "the trainer"),
    }


def _take_adapter(store: StateStore, learner: Any, saved: dict[str, Any]) -> tuple[Any, Any]:
    adapter = learner._new_adapter(*saved["sizes"])
    adapter.free, adapter.has_masks, states = saved["free"], saved["has_masks"], adapter.states
    states.rows = {store.take(state): row for state, row in saved["states"]}
    (states.lookups, states.one_offs), states.has_stand_ins = saved["counts"], True
    with adapter.guard:  # a defaultdict's factory may be called
        store.take(saved["brain"], adapter.brain, adapter.cls.__name__)
    store.take(saved["trainer"], getattr(adapter, "trainer", None))
    return store.take(saved["key"]), adapter


def _put_population(store: StateStore, population: Population) -> dict[str, Any]:
    removed = set(population.removed())
    records = [
        [
            _put_key(store, key, "the agent"),
            bool(record.adapter),
            *(getattr(record, name) for name in OF_A_RECORD),
            record in removed,
        ]
        for key, record in population.records.items()
    ]
    return {name: getattr(population, name) for name in OF_A_POPULATION} | {"lives": records}


def _take_population(store: StateStore, learner: Any, saved: dict[str, Any]) -> Population:
    population = Population(**{name: saved[name] for name in OF_A_POPULATION})
    for saved_key, has_adapter, *fields in saved["lives"]:
        key = store.take(saved_key)
        adapter = learner._adapters[None if learner.shared else key] if has_adapter else None
        population.records[key] = record = AgentRecord(key, population, None, adapter, *fields)
        record.rewarded |= record.reward != 0  # which is all that version 1 tells
    return population
