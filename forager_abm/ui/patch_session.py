"""The patch page: cues, beliefs and reward rates, and training a new agent."""

import time
from functools import lru_cache
from typing import Any

import numpy as np

from forager_abm.brains.recurrent import RecurrentBrain
from forager_abm.brains.tabular import TabularBrain
from forager_abm.checkpoints import Checkpoint
from forager_abm.engine.run import Run
from forager_abm.engine.saving import tables_checkpoint
from forager_abm.models.base import ForagerModel
from forager_abm.models.patches import PatchModel
from forager_abm.params import PatchParams, RunParams
from forager_abm.ui.beliefs import Onlooker
from forager_abm.ui.session import Message, Session, mean_rewards, number
from forager_abm.ui.trainer import Trainer
from forager_abm.worlds.patches import readiness

MOST_FRAMES = 40
YOUR_STEPS = 100
BASELINES = ("random", "bayes", "oracle")


class PatchSession(Session):
    model_class = PatchModel
    trainer: Trainer | None = None
    trained: Checkpoint | None = None

    def parameters(self, params: RunParams) -> dict[str, Any]:
        mine = self.trained and "recurrent" in params.brain
        return params.given() | ({"checkpoint": self.trained} if mine else {})

    def restart(self, model: ForagerModel) -> None:
        super().restart(model)
        self.onlooker = Onlooker(model.run)
        self.counted_from = self._earned()

    def announce(self) -> None:
        self.counted_from = self._earned()  # a rate from before a change would mislead
        super().announce()

    def close(self) -> None:
        super().close()
        self.do_cancel({})

    def do_advance(self, request: Message) -> Message:
        frames = []
        for _ in range(min(max(1, int(request["cycles"])), MOST_FRAMES)):
            frames.append(self.play(self.model))
            if time.perf_counter() > self.deadline:
                break
        return {"frames": frames}

    def do_finish(self, request: Message) -> Message:
        self.onlooker.is_lost = True
        return super().do_finish(request) | {"skipped": True}

    def play(self, model: ForagerModel) -> Message:
        """What was there to see when the foragers chose, and what came of it."""
        world: Any = model.run.world
        is_agent = model is self.model
        if world.is_over() and model.run.episodes_done >= model.params.episodes - 1:
            model.step()  # this cycle only closes the episode
        fresh = world.is_over() or world.episode.clock == 0
        seen = world.features[0] * (not fresh)
        before = _sight(world, shown=not fresh)
        model.step()
        frame = before | {
            "means": world.patches["mean"].tolist(),
            "actions": world.bodies["action"].tolist(),
            "paid": (world.bodies["reward"] + model.params.push_cost > 0.5).tolist(),
        }
        if is_agent:
            return frame | self.onlooker.beliefs(seen) | self.frame()
        return frame | {"upcoming": frame | _sight(world) | {"actions": []}} | self.frame()

    def frame(self) -> Message:
        run = self.model.run
        world: Any = run.world
        monitors = {
            "Episode": str(run.episodes_done),
            "Step": str(world.episode.clock),
            "Current Reward": number(world.bodies[0].episode_reward, 1),
            "Pushes": str(world.bodies[0].pushes),
            "Cue Noise": number(world.episode.obs_std),
        }
        return {"monitors": monitors}

    def scene(self) -> Message:
        params = self.model.params
        name = "your agent" if self.trained and params.checkpoint else self.model.run.brain_name(0)
        return {
            "episodes": params.episodes,
            "length": params.max_steps_per_episode,
            "label": name,
            "baselines": _baselines(params.obs_std, params.push_cost),
        }

    def _earned(self) -> np.ndarray:
        """The agent's reward and steps so far, test episodes included."""
        run = self.model.run
        whole = mean_rewards(run).sum() + sum(rows["reward"].mean() for rows in self.model.tests)
        steps = (run.episodes_done + len(self.model.tests)) * run.params.max_steps_per_episode
        reward = whole + run.world.bodies["episode_reward"].mean()
        return np.array([reward, steps + run.world.episode.clock])

    def news(self, known: int) -> Message:
        reward, steps = self._earned() - self.counted_from
        rate = round(reward / steps, 3) if steps else None
        return super().news(known) | {"rate": rate, "score": self._score()}

    def make_player(self, attempt: int, **changes: Any) -> ForagerModel:
        return super().make_player(attempt, max_steps_per_episode=YOUR_STEPS)

    def do_join(self, request: Message) -> Message:
        """The agent plays the same short game first, to give the score to beat."""
        reply = super().do_join(request)
        run = self.model.run
        game = {"foragers": 1, "episodes": 1, "max_steps_per_episode": YOUR_STEPS}
        saved: Any = run.params.checkpoint if isinstance(run.brains[0], RecurrentBrain) else None
        if isinstance(brain := run.brains[0], TabularBrain):  # with what it has learnt so far
            saved = tables_checkpoint(run.brain_name(0), brain, 0, run.params)
            game |= {"epsilon": 0, "phase1_epsilon": 0, "phase2_epsilon": 0}
        params = run.params.but(brain=run.params.brain[0], checkpoint=saved, **game)
        rival = Run(params, self.choices.seed + len(self.scores))
        rival.advance()
        self.to_beat = float(rival.rows["reward"].sum())
        return reply

    def _score(self) -> str:
        if not self.player:
            return ""
        world = self.player.run.world
        yours = f"You: {world.bodies[0].episode_reward:.1f} after {world.episode.clock} steps."
        again = " Any key starts again." if world.is_over() else ""
        untrained = "" if self.model.run.compiles else "untrained "  # a user's brain is made anew
        theirs = (
            f"{untrained}{self.model.run.brain_name(0)}: {self.to_beat:.1f} after {YOUR_STEPS}."
        )
        return f"{yours} {theirs}{again}"

    def do_train(self, request: Message) -> Message:
        """Start training, or say how it goes. Ask until it stops."""
        if request.get("anew"):
            self.do_cancel(request)
            self.trainer = Trainer(self.choices.seed, self.model.params.push_cost)
        if not self.trainer:
            return {"stop": True}
        curve = self.trainer.look()
        if self.trainer.is_running:
            return {"training": curve}
        trainer, self.trainer = self.trainer, None
        if not trainer.checkpoint:
            raise ValueError("training stopped before its end")
        self.trained = trainer.checkpoint
        self.choose("brain", "recurrent")
        return {"training": trainer.look(), "stop": True, "trained": True}

    def do_cancel(self, request: Message) -> None:
        if self.trainer:
            self.trainer.cancel()
        self.trainer = None


def _sight(world: Any, shown: bool = True) -> Message:
    """The cues, and the noise-free truth behind them. All are 0 as an episode begins."""
    truth = readiness(world.patches["elapsed"], world.patches["interval"])
    sights = {"cues": world.patches["cue"], "truth": truth}
    return {name: (values * shown).round(3).tolist() for name, values in sights.items()}


@lru_cache(maxsize=256)
def _baselines(obs_std: float | None, push_cost: float) -> dict[str, float]:
    """Each baseline's reward per step, alone in this world."""
    rates = {}
    for brain in BASELINES:
        run = Run(PatchParams(brain=brain, obs_std=obs_std, push_cost=push_cost, episodes=15), 0)
        run.advance()
        rates[brain] = round(run.rows["reward"].sum() / run.rows["steps"].sum(), 3)
    return rates
