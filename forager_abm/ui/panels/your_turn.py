"""The visitor plays, in a world of their own, against the agent's mean score in such games."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from forager_abm.core.contract import Observation, is_continuous
from forager_abm.params.composing import params_class, run_params
from forager_abm.params.runs import RunParams
from forager_abm.ui import widgets
from forager_abm.ui.charts import number
from forager_abm.ui.driving import Driver, Measurement, in_slices, new_game
from forager_abm.ui.edits import version_of
from forager_abm.ui.messages import Frame
from forager_abm.ui.panels.panel import Rows, TabPanel
from forager_abm.ui.view import View
from forager_abm.ui.workspace import Workspace
from forager_abm.usercode.loading import label_of

RIVAL_GAMES = 20
MOST_STEPS = 20_000  # that are kept of one task, to download
STEP_COLUMNS = "episode,step,forager,state,action,reward,next_state,terminated\n"


class Keyboard:
    """The visitor as a brain."""

    def __init__(self) -> None:
        self.action: Any = 0

    def act(self, observation: Observation) -> Any:
        return self.action


@dataclass
class Game:
    task: str
    view: View
    had_help: bool = False  # it has shown what the agent cannot see

    @property
    def is_over(self) -> bool:
        return self.view.driver.is_over or bool(self.view.driver.terminated[0])

    @property
    def score(self) -> float:
        return float(self.view.driver.rewards[0])


@dataclass
class Scores:
    """The visitor's, in one task."""

    begun: int = 0
    finished: int = 0
    unaided: list[float] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)  # lines of a run's table of steps


class YourTurn(TabPanel):
    title = "Your turn"

    def __init__(self, page: Workspace) -> None:
        super().__init__(page)
        self.scores: dict[str, Scores] = {}
        self._game: Game | None = None
        self._rival: tuple[object, Measurement | None] = None, None

    def _params(self, brain: Any, /, **given: Any) -> RunParams:
        """A game, with this brain for forager 0. Others are team-mates, or move at random."""
        params, view = self.session.driver.params, self.session.view
        usual_company = type(params).model_fields["foragers"].default
        task = params.world_values() | {"foragers": usual_company} | view.game
        brains = [brain, *["random"] * (task["foragers"] - 1)]
        if view.has_team_mates:
            task["foragers"] = params.foragers
            given |= {"checkpoint": params.checkpoint} if params.foragers > 1 else {}
            brains = [brain, *[self._team_mate()] * (params.foragers - 1)]
        return run_params(params.world_class, **given | task | {"brain": brains, "episodes": 1})

    def _team_mate(self) -> Any:
        """A trained network, if one is running. A brain that learns would start from nothing."""
        params = self.session.driver.params
        return params.checkpoint.brain if params.checkpoint else "random"

    @property
    def game(self) -> Game:
        """A game lasts until the task changes, or the visitor asks for another."""
        session = self.session
        params = session.driver.params
        company = (params.foragers, params.checkpoint) * session.view.has_team_mates
        values = (params.world_values() | session.view.game).values()
        task = " ".join(map(str, (version_of(params.world_class), *values, *company)))
        if not self._game or self._game.task != task:
            scores = self.scores.setdefault(task, Scores())
            run = new_game(self._params(Keyboard), session.driver.run.seed + scores.begun)
            self._game = Game(task, type(session.view)(Driver(run), session.options, is_yours=True))
            scores.begun += 1
        return self._game

    def view(self) -> View:
        return self.game.view

    def reset(self) -> None:
        self._game = None

    def frame(self) -> Frame:
        game = self.game
        game.had_help |= game.view.reveals_secrets() and not game.is_over
        frame, scores = game.view.frame(), self.scores[game.task]
        frame["monitors"] |= {
            "Episode": str(scores.finished),
            "Current Reward": number(game.score),
            "Your Best": number(max(scores.unaided)) if scores.unaided else "–",
            "Agent's Mean": self._rival_score(),
        }
        return frame

    def rows(self) -> Rows:
        game = self.game
        pad = [
            widgets.button(
                label, partial(self._act, action), style="pad", key=key, disabled=game.is_over
            )
            for label, key, action in game.view.moves()
        ]
        aided = " You saw the true state, so this game does not count as your best." * game.had_help
        has_steps = bool(self.scores[game.task].steps)
        download = [widgets.button("Download my steps", self._download, style="quiet")] * has_steps
        if not game.is_over:
            params = game.view.driver.params
            network = params.checkpoint
            others = f"use the network {network}" if network else "move at random"
            company = f" The others {others}." * (params.foragers > 1)
            rules = f"{game.view.summary()} {game.view.rules()}".strip()
            score = widgets.text(f"Your score: {number(game.score)}", "strong")
            return [
                pad,
                [score, *download],
                [widgets.text(rules + company + aided, "small")],
            ]
        result = f"You earned {number(game.score)}."
        if (rival := self._measurement()) and rival.is_done and rival.rewards:
            params = rival.run.params
            name = params.checkpoint or label_of(params.brain[0])
            result += f" In {RIVAL_GAMES} games, {name} earns {self._rival_score()} on average."
        again = widgets.button("Play again", self.reset, key="Enter")
        remark = widgets.text(aided.strip(), "small")
        return [pad, [widgets.text(result, "strong"), again, *download, remark]]

    def _act(self, action: Any) -> None:
        game = self.game
        game.view.driver.brain(0).action = action
        game.view.step()
        self._note_step(game)
        if game.is_over:
            scores = self.scores[game.task]
            scores.finished += 1
            scores.unaided += [game.score] * (not game.had_help)

    def _note_step(self, game: Game) -> None:
        """Only a world with states and a list of actions can be fitted."""
        driver, scores = game.view.driver, self.scores[game.task]
        can_be_fitted = hasattr(driver.world, "state") and not is_continuous(driver.world)
        if can_be_fitted and len(scores.steps) < MOST_STEPS and (move := driver.transition(0)):
            outcome = move.reward, move.next_state, move.terminated
            cells = scores.begun, driver.moves[0], 0, move.state, move.action, *outcome
            scores.steps.append(",".join(map(str, cells)) + "\n")

    def _download(self) -> widgets.Feedback:
        text = "".join([STEP_COLUMNS, *self.scores[self.game.task].steps])
        return widgets.download(f"{self.session.choices.params.world}-steps.csv", text.encode())

    # The rival.

    def _measurement(self) -> Measurement | None:
        agent = self.session.driver
        learnt = agent.steps - agent.test_steps if agent.learns else 0
        if self._rival[0] != (moment := (self.session.stages[-1].params, agent, learnt)):
            self._rival = moment, None
            with suppress(ValueError):  # a user's brain may not allow a copy
                self._rival = moment, self._measure(agent)
        return self._rival[1]

    def _measure(self, agent: Driver) -> Measurement:
        params, brain = agent.params, agent.params.brain[0]
        known = params_class(params.world_class, RunParams, params.brain_classes[:1]).model_fields
        given = {name: one for name, one in params.given().items() if name in known}
        measure = partial(Measurement, foragers=1, tests=RIVAL_GAMES)
        try:
            return measure(self._params(brain, **given), agent)
        except ValueError:
            if not given.pop("checkpoint", None):
                raise
        # A network that senses its company cannot play alone, so a shipped one stands in.
        return measure(self._params(brain, **given))

    def _rival_score(self) -> str:
        if (rival := self._measurement()) and not rival.is_done:
            return "…"
        return number(np.mean(rival.rewards)) if rival and rival.rewards else "–"

    def work(self, deadline: float) -> bool:
        if not self.is_open or not (rival := self._measurement()) or rival.is_done:
            return False
        if time.perf_counter() < deadline:
            in_slices(rival.work, deadline)
        return True
