"""Saves a learner as a checkpoint, with every attribute of its brains, and loads it again."""

import json
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from forager_abm import names
from forager_abm.core.checkpoints import Checkpoint, read_checkpoint
from forager_abm.core.contract import is_built_in
from forager_abm.core.state import PLAIN, StateStore
from forager_abm.files import PathLike, sole_writer
from forager_abm.learning.observing import plain_key
from forager_abm.learning.params import brain_class, given_values, learner_params
from forager_abm.learning.pool import BrainPool
from forager_abm.learning.roster import AgentRecord, Population
from forager_abm.learning.schedules import Parameters, Schedules
from forager_abm.learning.spaces import as_given
from forager_abm.usercode.loading import tidy_name

KIND = "learner"
VERSION = 3  # 1 and 2 are those of the StateStore. 3 adds schedules, spaces and own parameters
ADDED_LATER = {
    "states": None,
    "scheduled": (),
    "own": (),
    "nesting": None,
    "greedy": False,
    "heirs": 0,
}
OF_A_RECORD = ("forager", "state", "action", "reward", "rewarded")
OF_A_POPULATION = ("model_class", "step", "arrivals", "unchecked", "born")


def save(learner: Any, folder: PathLike, force: bool) -> None:
    with sole_writer(folder, force, folder=True):
        checkpoint_of(learner).save(folder)


def load(cls: type, folder: PathLike, brain: Any, schedules: Schedules) -> Any:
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
    return restored(cls, saved, found, schedules)


def checkpoint_of(learner: Any) -> Checkpoint:
    learner._crowd.disperse()
    store, roster, pool = StateStore(), learner._roster, learner._pool
    brains = [_compressed(pool, key) for key in pool.adapters]
    state = {
        "_features": pool.features,
        "_learning": learner.learning,
        "_history": store.put(learner._history, "the history"),
        "_rng": store.put(pool.rng, "the generator"),
        **_put_parameters(store, pool.parameters),
        "own": [
            [_put_key(store, key, "the agent"), _put_parameters(store, parameters)]
            for key, parameters in pool.own_parameters.items()
        ],
        "states": pool.states,
        "actions": store.put(pool.actions.saved(), "actions"),
        "nesting": store.put(pool.nesting, "the observation"),
        "greedy": pool.greedy,
        "heirs": pool.heirs,
        "generators": store.put(pool.guard.generators.states, "generators"),
        "brain sizes": list(map(len, brains)),
        "populations": [_put_population(store, one) for one in roster.populations],
        "latest": roster.latest in roster.populations and roster.populations.index(roster.latest),
        "arrivals": roster.arrivals,
    }
    shown = {name: repr(value) for name, value in given_values(learner.params).items()}
    settings = {
        "learner_version": VERSION,
        "brain_class": pool.cls.__name__,
        "actions": learner.actions,
        "shared": learner.shared,
        "seed": learner.seed,
        "parameters": shown | dict.fromkeys(pool.parameters.schedules, "a schedule"),
    }
    parts = {"state": json.dumps(state).encode(), "brains": b"".join(brains)}
    arrays = store.arrays | {name: np.frombuffer(data, np.uint8) for name, data in parts.items()}
    saved = Checkpoint(KIND, pool.name, settings, arrays)
    if not is_built_in(pool.cls):  # what would not load as it is now is not saved
        loaded = restored(type(learner), saved, pool.cls, pool.parameters.schedules)._pool
        for one, other in zip(pool.adapters.values(), loaded.adapters.values(), strict=True):
            store.check_copy(one.brain, other.brain, one.cls.__name__)
    return saved


def restored(cls: type, saved: Checkpoint, brain: type, schedules: Schedules | None = None) -> Any:
    """Pickled learners name this function, so it keeps its name and its first three arguments."""
    store = StateStore(saved.arrays, saved.settings["learner_version"])
    state = ADDED_LATER | json.loads(saved.arrays["state"].tobytes())
    kind, schedules = saved.brain if saved.brain in names.BRAINS else brain, schedules or {}
    _check_schedules(schedules, state["scheduled"])

    def take_parameters(one: dict[str, Any]) -> Parameters:
        params = learner_params(kind, brain, {}, store.take(one["given"]))
        return Parameters(params, {name: schedules[name] for name in one["scheduled"]})

    parameters = take_parameters(state)
    params: Any = parameters.params
    unused = params.unused() if hasattr(params, "unused") else {}  # since a change of parameters
    keywords = {name: value for name, value in given_values(params).items() if name not in unused}
    if state["states"]:
        keywords["states"] = state["states"]
    actions, settings = as_given(store.take(state["actions"])), saved.settings
    learner = cls(kind, actions, shared=settings["shared"], rng=settings["seed"], **keywords)
    pool, roster = learner._pool, learner._roster
    pool.name = vars(learner)["brain_name"] = saved.brain
    pool.parameters = parameters
    pool.own_parameters = {store.take(key): take_parameters(one) for key, one in state["own"]}
    pool.features, pool.nesting = state["_features"], store.take(state["nesting"])
    pool.greedy, pool.heirs = state["greedy"], state["heirs"]
    if "hosts" in state:  # before version 3, all the brains were in the one store
        brains: Iterator[Any] = ((store, one) for one in state["hosts"])
    else:
        brains = _decompressed(saved.arrays["brains"], state["brain sizes"])
    pool.adapters = dict(_take_adapter(its_store, pool, one) for its_store, one in brains)
    store.take(state["_rng"], pool.rng)  # after the brains, since making one may draw numbers
    pool.guard.generators.states = store.take(state["generators"])
    store.take(state["_history"], learner._history)
    learner._learning = state["_learning"]
    roster.populations = [_take_population(store, learner, one) for one in state["populations"]]
    roster.latest, roster.arrivals = roster.populations[state["latest"]], state["arrivals"]
    return learner


def _check_schedules(given: Schedules, scheduled: list[str]) -> None:
    for name in scheduled:
        if not callable(given.get(name)):
            raise ValueError(
                f"this learner's {name} has a schedule, and loading runs no code: "
                f"give it again, as in Learner.load(folder, {name}=schedule)"
            )
    for name in sorted(given.keys() - scheduled):
        raise ValueError(f"this learner's {name} has no schedule: load it, and then set {name}")


def _put_parameters(store: StateStore, parameters: Parameters) -> dict[str, Any]:
    given = store.put(given_values(parameters.params), "a parameter")
    return {"given": given, "scheduled": list(parameters.schedules)}


def _put_key(store: StateStore, key: Any, what: str) -> Any:
    if not _is_plain(key := plain_key(key)):
        raise ValueError(
            f"cannot save {what} {key!r:.60}: use numbers, text, enums, dataclasses and tuples"
        )
    return store.put(key, what)


def _is_plain(key: Any) -> bool:
    return all(map(_is_plain, key)) if isinstance(key, tuple | frozenset) else type(key) in PLAIN


def _compressed(pool: BrainPool, key: Any) -> bytes:
    """A line of JSON, and then the arrays. One brain at a time, so that thousands fit in memory."""
    store, compressor = StateStore(), zlib.compressobj(1)
    adapter = _put_adapter(store, pool, key)
    line = json.dumps([adapter, {name: len(array) for name, array in store.arrays.items()}]) + "\n"
    parts: list[Any] = [line.encode(), *(array.data for array in store.arrays.values())]
    return b"".join(map(compressor.compress, parts)) + compressor.flush()


def _decompressed(brains: np.ndarray, sizes: list[int]) -> Iterator[tuple[StateStore, Any]]:
    for part in np.split(brains, np.cumsum(sizes, dtype=int))[:-1]:
        data = zlib.decompress(part.data)
        adapter, lengths = json.loads(data[: (start := data.index(b"\n") + 1)])
        ends = np.cumsum(list(lengths.values()), dtype=int)
        arrays = np.split(np.frombuffer(data, np.uint8, offset=start), ends)[:-1]
        yield StateStore(dict(zip(lengths, arrays, strict=True))), adapter


def _put_adapter(store: StateStore, pool: BrainPool, key: Any) -> dict[str, Any]:
    adapter = pool.adapters[key]
    rows, rng = adapter.states.rows, adapter.setup.rng
    return adapter.put(store) | {
        "key": _put_key(store, key, "the agent"),
        "sizes": [adapter.setup.states, adapter.setup.foragers],
        "states": [[_put_key(store, state, "the state"), row] for state, row in rows.items()],
        "counts": [adapter.states.lookups, adapter.states.one_offs],
        "own rng": None if rng is pool.rng else store.put(rng, "the generator"),
    }


def _take_adapter(store: StateStore, pool: BrainPool, saved: dict[str, Any]) -> tuple[Any, Any]:
    key, own_rng = store.take(saved["key"]), saved.get("own rng")
    rng = store.take(own_rng) or pool.rng
    adapter = pool.new_adapter(saved["sizes"][0], saved["sizes"][1], pool.parameters_of(key), rng)
    adapter.take(store, saved)
    store.take(own_rng, rng)  # again, since making the brain may have drawn from it
    states = adapter.states
    states.rows = {store.take(state): row for state, row in saved["states"]}
    (states.lookups, states.one_offs), states.has_stand_ins = saved["counts"], True
    return key, adapter


def _put_population(store: StateStore, population: Population) -> dict[str, Any]:
    removed = set(population.removed())
    records = [
        [
            _put_key(store, key, "the agent"),
            bool(record.adapter),
            *(getattr(record, name) for name in OF_A_RECORD),
            record in removed,
            record.is_kept_open,
        ]
        for key, record in population.records.items()
    ]
    return {name: getattr(population, name) for name in OF_A_POPULATION} | {"lives": records}


def _take_population(store: StateStore, learner: Any, saved: dict[str, Any]) -> Population:
    population = Population(**{name: saved[name] for name in OF_A_POPULATION})
    for saved_key, has_adapter, *fields in saved["lives"]:
        key = store.take(saved_key)
        adapter = learner._pool.adapters[None if learner.shared else key] if has_adapter else None
        population.records[key] = record = AgentRecord(key, population, None, adapter, *fields)
        record.rewarded |= record.reward != 0  # which is all that version 1 tells
    return population
