"""An object's state comes back whole, or saving it is refused."""

import enum
import json
from collections import Counter, OrderedDict, defaultdict, deque

import numpy as np
import pytest

from forager_abm import Learner
from forager_abm.core.state import StateStore


class Mode(enum.Enum):
    SEARCH, FEED = 1, 2


class Memory:
    def __init__(self):
        self.table = self.target = np.zeros((3, 2))
        self.counts = defaultdict(lambda: defaultdict(lambda: 7))
        self.mode, self.policy, self.later = Mode.SEARCH, self.search, {}

    def search(self): ...

    def feed(self): ...

    def act(self, observation):
        return 0


def reloaded(memory):
    store = StateStore()
    text = json.dumps(store.put(memory, "memory"))
    loaded = StateStore(store.arrays).take(json.loads(text), Memory())
    store.check_copy(memory, loaded, "memory")
    return loaded


def test_containers_made_after_init_keep_their_kinds():
    memory = Memory()
    memory.counts["a"]["b"] += 1
    memory.later = [deque([1], 2), defaultdict(list), Counter("aab"), OrderedDict(a=1), range(4)]
    loaded = reloaded(memory)
    assert loaded.later == memory.later
    assert list(map(type, loaded.later)) == list(map(type, memory.later))
    assert loaded.later[0].maxlen == 2 and loaded.later[1]["new"] == []
    assert (loaded.counts["a"]["b"], loaded.counts["a"]["new"]) == (8, 7)


def test_what_is_shared_stays_shared_and_what_has_parted_stays_apart():
    memory = Memory()
    memory.target, memory.row = memory.table.copy(), memory.table[1]
    memory.later["path"] = memory.path = [1]
    memory.later["owner"] = memory
    loaded = reloaded(memory)
    loaded.row[0] = 5
    assert loaded.table[1, 0] == 5 and not loaded.target.any()
    assert loaded.later["path"] is loaded.path and loaded.later["owner"] is loaded


def test_an_enum_comes_back_as_its_member():
    memory = Memory()
    memory.mode = Mode.FEED
    assert reloaded(memory).mode is Mode.FEED and Mode.SEARCH.value == 1


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("policy", lambda memory: memory.feed),
        ("later", lambda memory: {"rule": lambda: 1}),
        ("later", lambda memory: {"by state": defaultdict(lambda: 1)}),
        ("later", lambda memory: [Memory()]),
        ("later", lambda memory: np.ma.array([1], mask=[True])),
        ("later", lambda memory: type("Trail", (list,), {})([1])),
    ],
)
def test_what_would_come_back_changed_is_not_saved(name, make, tmp_path):
    learner = Learner(Memory, 1)
    learner.act(0, 0)
    setattr(learner.brain_of(), name, make(learner.brain_of()))
    with pytest.raises(ValueError, match=rf"cannot save Memory\.{name}"):
        learner.save(tmp_path / "saved")
    assert not (tmp_path / "saved/brain.safetensors").exists()
