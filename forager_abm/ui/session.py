"""One visitor's model, and the answers to the browser's requests.

The browser asks, one request at a time, and the server only answers. So nothing runs on for a tab
that has gone. A request says what the browser already has, and gets what is new.
"""

import time
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from forager_abm.engine.run import Run
from forager_abm.models.base import ForagerModel
from forager_abm.params import RunParams
from forager_abm.protocols import ACTIONS, Observation
from forager_abm.ui.choices import WIDER, Choices

SLICE_SECONDS = 0.025  # the most that one request works for, so that others get their turn
MOST_CYCLES = 10**9

type Message = dict[str, Any]


class Keyboard:
    """The visitor as a brain."""

    action = 0

    def act(self, observation: Observation) -> int:
        return self.action


def in_slices(work: Callable[[int], bool], cycles: int, deadline: float) -> None:
    """Do `work` on growing numbers of cycles, until they or the time run out or it says to stop."""
    size = 16
    while cycles > 0:
        began = time.perf_counter()
        goes_on, cycles, now = work(min(size, cycles)), cycles - size, time.perf_counter()
        if not goes_on or now > deadline:
            return
        size *= 4 if now - began < SLICE_SECONDS / 16 else 1


class Session:
    model_class: ClassVar[type[ForagerModel]]

    def __init__(self, choices: Choices, model: ForagerModel | None = None) -> None:
        self.choices, self.notice = choices, ""
        self.on_change: set[Callable[[], None]] = set()
        self.run_number = self.scene_number = 0
        self.restart(model or self.make_model(choices))

    # What the page's controls do.

    def make_model(self, choices: Choices) -> ForagerModel:
        return self.model_class(rng=choices.seed, **self.parameters(choices.params()))

    def parameters(self, params: RunParams) -> dict[str, Any]:
        return params.given()

    def restart(self, model: ForagerModel) -> None:
        self.model = model
        self.player: ForagerModel | None = None
        self.scores: list[float] = []
        self.run_number += 1

    def choose(self, name: str, value: Any, anew: bool = False) -> None:
        """Act on a control: at once if the run can take the change, or else in a new run."""
        try:
            choices = self.choices.but(name, value)
            if not anew and self._is_live(name):
                changed = "map" if name == "layout" else name
                self.model.set_parameters(**{changed: getattr(choices.params(), changed)})
                self.player = None
            else:
                self.restart(self.make_model(choices))
            self.choices = choices
        except ValueError as error:
            self.notice = str(error)
        self.announce()

    def _is_live(self, name: str) -> bool:
        control = self.model.params.controls().get(name)
        return control.live if control else name == "layout"

    def announce(self) -> None:
        self.scene_number += 1
        for listener in list(self.on_change):
            listener()

    def close(self) -> None:
        self.on_change.clear()

    # What the board asks for.

    def answer(self, request: Message) -> tuple[Message, list[Any]]:
        """A reply, and the binary buffers that go with it."""
        self.deadline = time.perf_counter() + SLICE_SECONDS
        try:
            reply = getattr(self, f"do_{request['do']}")(request) or {}
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            reply, self.notice = {"stop": True}, str(error)
        reply.setdefault("frames", [self.frame()])
        known = request.get("episodes", 0) if request.get("run") == self.run_number else 0
        if request.get("scene") != self.scene_number:
            reply["scene"] = self.scene() | {
                "number": self.scene_number,
                "link": self.choices.link(),
            }
        reply |= self.news(max(0, int(known))) | {"notice": self.notice, "run": self.run_number}
        self.notice = ""
        return reply | {"finished": self.model.run.finished}, self.buffers()

    def do_look(self, request: Message) -> None:
        """Nothing but the reply."""

    def do_reset(self, request: Message) -> None:
        self.restart(self.make_model(self.choices))
        self.announce()

    def do_more(self, request: Message) -> None:
        """Go back to training after its end."""
        most = WIDER["episodes"][1]
        if self.model.episode >= most:
            raise ValueError(f"the page trains for {most} episodes at most")
        self.choose("episodes", min(self.model.episode + 500, most))

    def do_finish(self, request: Message) -> Message:
        """Hurry to the end of the run, or of the episode with this number. Ask until it stops."""
        model = self.model
        last = min(int(request.get("episode", MOST_CYCLES)), model.params.episodes)
        in_slices(lambda cycles: self.hurry(cycles, last), MOST_CYCLES, self.deadline)
        return {"stop": model.episode >= last}

    def hurry(self, cycles: int, last: int) -> bool:
        self.model.fast_forward(max(0, last - self.model.episode), cycles)
        return self.model.episode < last

    def do_history(self, request: Message) -> Message:
        text = self.model.history.to_csv(index=False, lineterminator="\n")
        return {"download": {"name": f"{self.choices.world}-history.csv", "text": text}}

    def do_join(self, request: Message) -> Message:
        """Give the visitor a world of their own, like the agent's."""
        self.player = self.make_player(len(self.scores))
        return {"skipped": True}

    def do_leave(self, request: Message) -> Message:
        self.player = None
        return {"skipped": True}

    def do_key(self, request: Message) -> Message:
        if not self.player or self.player.run.world.is_over():
            return self.do_join(request)
        if request["action"] not in range(ACTIONS):
            raise ValueError("no such action")
        next(iter(self.player.agents)).brain.action = int(request["action"])
        frame = self.play(self.player)
        if self.player.run.world.is_over():
            self.scores = [*self.scores[-99:], self.player.run.world.bodies[0].episode_reward]
        return {"frames": [frame]}

    def make_player(self, attempt: int, **changes: Any) -> ForagerModel:
        task = self.model.params.given() | {"checkpoint": None, "foragers": 1, "episodes": 1}
        return self.model_class(
            rng=self.choices.seed + attempt, **task | {"brain": Keyboard} | changes
        )

    def news(self, known: int) -> Message:
        """The episodes that the browser has not had yet."""
        run = self.model.run
        return {"first": known, "rewards": mean_rewards(run, known).round(3).tolist()}

    # What each world adds.

    def play(self, model: ForagerModel) -> Message:
        """Step this model, and describe the result."""
        raise NotImplementedError

    def frame(self) -> Message:
        raise NotImplementedError

    def scene(self) -> Message:
        """What changes only with the choices."""
        raise NotImplementedError

    def buffers(self) -> list[Any]:
        return []


def mean_rewards(run: Run, first: int = 0) -> np.ndarray:
    return run.rows["reward"][first:].sum(axis=1) / run.params.foragers


def number(value: float, places: int = 2) -> str:
    return f"{round(value, places) + 0.0:.10g}"
