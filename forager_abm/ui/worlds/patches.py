"""What the patches add to the app: the timeline, two beliefs, and rates beside the baselines'."""

import time
from collections import deque
from functools import lru_cache, partial
from typing import Any, ClassVar

import numpy as np

from forager_abm.core.checkpoints import Checkpoint
from forager_abm.core.contract import Observation, Transition
from forager_abm.core.draws import stream
from forager_abm.engine.making import brain_setup
from forager_abm.engine.run import Run
from forager_abm.params.composing import run_params
from forager_abm.ui import marks, widgets
from forager_abm.ui.charts import number, series
from forager_abm.ui.driving import Driver, Measurement, in_slices
from forager_abm.ui.messages import Chart, Frame, GroundLayers, Key
from forager_abm.ui.panels import LastMove, NewAgent, TabPanel, YourTurn
from forager_abm.ui.panels.panel import Rows
from forager_abm.ui.view import THOUSANDS, PlayerMove, View
from forager_abm.ui.worlds import patch_timeline as timeline
from forager_abm.ui.worlds.patch_timeline import COLOURS, Moment
from forager_abm.worlds.patches.bayes import Bayes
from forager_abm.worlds.patches.recording import record_last
from forager_abm.worlds.patches.rules import WAIT, Patches, readiness

TRAINING_STEPS = 3_000_000
EXPLORING = "These episodes include its exploring. Its bar is a test without any, so they differ."
BASELINES = {"random": "#98a2b3", "bayes": COLOURS["Bayes"], "oracle": "#12a150"}


class LookInside(TabPanel):
    title = "Look inside"

    def rows(self) -> Rows:
        options = self.session.options
        labels = {"truth": "Reveal the true state", "beliefs": "Show beliefs"}
        switches = [
            widgets.toggle(label, options.get(name, False), partial(self._switch, name))
            for name, label in labels.items()
        ]
        cost = self.session.driver.params.push_cost
        rules = (
            "A patch is armed once its true state reaches the dotted line. Pushing it then "
            f"earns 1. Any push costs {cost:g} and restarts the wait. Foragers see only the "
            "noisy cue."
        )
        return [switches, [widgets.text(rules, "soft")]]

    def _switch(self, name: str, on: bool) -> None:
        self.session.options[name] = on
        if on:
            self.session.options["truth"] = True  # a belief means little without it


class PatchView(View):
    title = "Three patches"
    about = (
        "A patch is armed some time after it was last pushed. Pushing an armed patch earns 1, and "
        "pushing too early loses the wait so far. Its cue is a noisy hint of how near it is to "
        "being armed. The task comes from research on macaques, through the foragingAgent_deepRL "
        "project.",
        "The recurrent brain is a network with a memory, trained on rewards alone. bayes sees the "
        "same cues, knows the rules, and works out the exact odds. oracle cheats by reading the "
        "timers, so no noise can trouble it.",
        "Take Your turn with no noise, and then with a lot. Show beliefs, and see the network's "
        "memory follow the truth better than the cue does. Then try q-learning, which has no "
        "memory, or train a New agent.",
    )
    speeds, most_frames = (1, 3, 10, 30, 60, 200), 3
    watches_every_step, has_console = True, False
    opening: ClassVar = {"obs_std": 0.6}
    game: ClassVar = {"max_steps_per_episode": 100, "foragers": 1}

    def __init__(self, driver: Driver, options: dict[Any, Any], is_yours: bool = False) -> None:
        super().__init__(driver, options, is_yours)
        self.moments: deque[Moment] = deque(maxlen=timeline.STEPS + 1)
        self._undrawn = 0  # moments since the last frame
        self._observer: Bayes | None = None  # one that has seen all of this episode
        self._agent: tuple[Any, Any] = (None, None)

    @classmethod
    def panels(cls, usual: list[type[TabPanel]]) -> list[type[TabPanel]]:
        return [LookInside, LastMove, NewAgent, YourTurn]

    def step(self) -> None:
        """Note what was there to see when the foragers chose, and what came of it."""
        driver, world = self.driver, self.driver.world
        is_first = driver.is_over or not driver.clock  # of an episode, where all is 0
        sight, senses = self._sight(not is_first), world.features(0) * (not is_first)
        super().step()
        if not driver.transition(0):  # the cycle only closed an episode
            return
        moves = filter(None, map(driver.transition, range(driver.params.foragers)))
        for move in sorted(moves, key=lambda move: move.reward):  # so that a reward shows
            sight.pushes[move.action] = self._is_paid(move)
        if not self.is_yours and (is_first or (driver.clock == 2 and not self._observer)):
            self._observer = Bayes(brain_setup(driver.run.env, driver.run.settings, stream(0, 0)))
            if not is_first:  # the first step went unwatched, but there all is 0
                self._observer.act(Observation(0, 0, np.zeros_like(senses), False))
        if self._observer:
            self._observer.push_cost = driver.params.push_cost
            self._observer.act(Observation(0, 0, senses, False))
            sight.lines["Bayes"] = self._observer.beliefs["readiness"][0].tolist()
        if hasattr(brain := driver.brain(0), "memory"):
            sight.memory = brain.memory(0).copy()
        self.moments.append(sight)
        self._undrawn += 1

    def forget(self) -> None:
        self.moments.clear()
        self._observer = None

    def _sight(self, shown: bool = True) -> Moment:
        world = self.driver.world
        truth = readiness(world.elapsed, world.intervals) * shown
        return Moment((world.cues * shown).tolist(), {"truth": truth.tolist()})

    def _is_paid(self, move: Transition) -> bool:
        return move.reward + self.driver.params.push_cost > 0.5

    def _lines(self) -> list[str]:
        """The curves to draw over the cues."""
        lines = ["truth"] * self.options.get("truth", False)
        if self.options.get("beliefs") and not self.is_yours:
            has_readout = self.driver.params.checkpoint and hasattr(self.driver.brain(0), "memory")
            lines += ["LSTM"] * bool(has_readout)
            lines += ["Bayes"] * bool(self._observer or not self.driver.clock)
        return lines

    def ground(self) -> GroundLayers:
        return timeline.ground()

    def frame(self) -> Frame:
        moments, lines = list(self.moments), self._lines()
        for moment in moments if "LSTM" in lines else ():
            if "LSTM" not in moment.lines:
                weights, bias = _readout(self.driver.params.checkpoint)
                moment.lines["LSTM"] = (weights @ moment.memory + bias).tolist()
        if self.is_yours or not moments:  # a player needs the cues before choosing
            moments.append(self._sight())
        steps, self._undrawn = self._undrawn, 0
        return {
            "marks": timeline.draw(moments, lines, self.driver.world.means.tolist()),
            "monitors": self.monitors(),
            "scrolled": timeline.PITCH * steps if steps < timeline.STEPS else 0,
        }

    def legend(self) -> list[Key]:
        return [
            marks.key("cue", COLOURS["cue"]),
            marks.key("rewarded", COLOURS["paid"], "●"),
            marks.key("unrewarded", COLOURS["unpaid"], "×"),
            *(marks.key(name, COLOURS[name], "━") for name in self._lines()),
        ]

    def monitors(self) -> dict[str, str]:
        usual, world = super().monitors(), self.driver.world
        monitors = {name: usual[name] for name in ("Episode", "Step", "Current Reward")}
        if self.is_yours:
            return monitors
        return monitors | {
            "Pushes": number(world.pushes.mean(), 1),
            "Cue Noise": number(world.obs_std),
        }

    def caption(self) -> str:
        count = self.driver.params.foragers
        company = f"Numbers are the mean of the {count} foragers. Beliefs are forager 0's."
        return company if count > 1 else "The run is over: this is a test." * self.driver.is_testing

    def move_in_words(self, transition: Transition) -> str:
        return "to wait" if transition.action == WAIT else f"patch {transition.action + 1}"

    def moves(self) -> list[PlayerMove]:
        pushes = [PlayerMove(f"Push {key}", key, patch) for patch, key in enumerate("123")]
        return [*pushes, PlayerMove("Wait (space)", " ", WAIT)]

    def rules(self) -> str:
        params = self.driver.params
        return (
            "Each patch fills up at its own pace, and its grey bar is a noisy hint of how full it "
            "is. Pushing one that has truly reached the dotted line earns 1. Any push costs "
            f"{params.push_cost:g}, and empties the patch. You have "
            f"{params.max_steps_per_episode} steps."
        )

    def reveals_secrets(self) -> bool:
        return "truth" in self._lines()

    # Rates, each measured in this very task.

    def _baselines(self, **changes: Any) -> dict[str, Measurement]:
        return {name: self._shared(brain=name, **changes) for name in BASELINES}

    def _shared(self, **changes: Any) -> Measurement:
        params = self.driver.params
        given = params.world_values() | {"foragers": params.foragers} | changes
        return _measurement(params.world_class, tuple(sorted(given.items())))

    def _measurements(self) -> dict[str, Measurement]:
        driver, params = self.driver, self.driver.params
        if self._agent[0] != (moment := (id(params), driver.learns and driver.episodes)):
            own = Measurement(params, driver) if driver.learns else self._shared(**params.given())
            self._agent = moment, own
        name = str(
            params.checkpoint
            or "+".join(dict.fromkeys(map(driver.run.brain_name, range(params.foragers))))
        )
        measurements = self._baselines()
        return measurements | {f"▶ {name}": measurements.pop(name, None) or self._agent[1]}

    def work(self, deadline: float) -> bool:
        wanted = [*self._measurements().values()]
        wanted += (
            self._baselines(**self.options["trained on"]).values()
            if "trained on" in self.options
            else ()
        )
        left = [one for one in wanted if not one.is_done]
        if left and time.perf_counter() < deadline:
            in_slices(min(left, key=lambda one: len(one.rewards)).work, deadline)
        return bool(left)

    def charts(self, main: Chart) -> list[Chart]:
        params = self.driver.params
        measurements = self._measurements()
        found = {name: rate for name, one in measurements.items() if (rate := one.rate())}
        low, mean, high = np.reshape(list(found.values()), (-1, 3)).T
        has_agent = any(name.startswith("▶") for name in found)  # the last bar takes the colour
        colour = COLOURS["LSTM"] if has_agent else BASELINES["random"]
        bars = series("", mean, colour, "bars", low=low, high=high)
        company = f" Each bar is for one of {params.foragers} foragers with that brain." * (
            params.foragers > 1
        )
        is_done = all(one.is_done for one in measurements.values())
        note = "Measured in tests." if is_done else "Still measuring…"
        note += " bayes makes the best guess from the cues, and oracle cheats."
        rates = self.curve("reward") / params.max_steps_per_episode
        return [
            {
                "title": "Reward per step",
                "series": [bars],
                "categories": list(found),
                "note": note + company,
            },
            {
                "title": "Reward per step in each episode",
                "series": [series("", rates, COLOURS["LSTM"], "thin")],
                "note": EXPLORING * self.driver.learns,
                "x_name": "Episode",
                "x_end": params.episodes,
                "y_range": (0 if rates.min(initial=0) >= 0 else None, 0.6),
            },
        ]

    def training(self) -> dict[str, Any]:
        length = Patches.parameters.model_fields["max_steps_per_episode"].default
        task = {"push_cost": self.driver.params.push_cost, "max_steps_per_episode": length}
        self.options["trained on"] = task | {"obs_std": None, "foragers": 1}
        return task | {"steps": TRAINING_STEPS, "brain": super().training()["brain"]}

    def training_chart(self, log: list[dict[str, float]]) -> Chart:
        x, y = [row["steps"] / 1000 for row in log], [row["reward_per_step"] for row in log]
        end = TRAINING_STEPS / 1000
        drawn = [series("the new agent", y, COLOURS["LSTM"], x=x)]
        for name, baseline in self._baselines(**self.options["trained on"]).items():
            if rate := baseline.rate():
                drawn.append(series(name, [rate[1]] * 2, BASELINES[name], "dashed", x=[0, end]))
        title = "Reward per step in training, with noise from 0 to 1"
        return {"title": title, "series": drawn, "x_name": THOUSANDS, "x_end": end}


@lru_cache(maxsize=128)
def _measurement(world: type, given: tuple[tuple[str, Any], ...]) -> Measurement:
    """The whole class shares those of brains that do not learn."""
    return Measurement(run_params(world, **dict(given)))


@lru_cache(maxsize=64)
def _readout(checkpoint: Checkpoint) -> tuple[np.ndarray, np.ndarray]:
    """A linear readout from this brain's LSTM, by ridge regression over a wide range of noise."""
    task = run_params(Patches, obs_std_max=1.5).world_values()
    task |= {"episodes": 20, "foragers": 1, "compile": "never"}  # too short to wait for
    params = run_params(Patches, checkpoint=checkpoint, **task)
    trace = record_last(Run(params, 0), params.episodes, with_memory=True)
    memory, truth = (one.reshape(-1, one.shape[-1]) for one in (trace.memory, trace.readiness))
    centred = memory.astype(float) - memory.mean(axis=0)
    ridge = centred.T @ centred + np.eye(memory.shape[1])
    weights = np.linalg.solve(ridge, centred.T @ truth).T
    return weights, truth.mean(axis=0) - weights @ memory.mean(axis=0)
