"""The grid page: GAMA's monitors and console, the Q-table's overlays, and editing the map."""

import time
from base64 import b64decode
from typing import Any

import numpy as np

from forager_abm.engine import results
from forager_abm.files import decode
from forager_abm.maps import LETTERS, GridMap, load_map, parse_map
from forager_abm.models.base import ForagerModel
from forager_abm.models.grid import GridModel
from forager_abm.params import GridParams
from forager_abm.protocols import ACTIONS
from forager_abm.ui.band import Band
from forager_abm.ui.choices import MAX_SIDE
from forager_abm.ui.explaining import explain_step
from forager_abm.ui.session import Message, Session, in_slices, mean_rewards, number
from forager_abm.worlds.grid import grid_rules

MOST_FRAMES = 11
CONSOLE_LINES = 50
GAMA_FULL_BLUE = 85


class GridSession(Session):
    model_class = GridModel

    def restart(self, model: ForagerModel) -> None:
        super().restart(model)
        self.learner = results.first_learner(model.run)
        self.band: Band | None = None
        self._totals: tuple[int, dict[str, str]] = (-1, {})

    def do_advance(self, request: Message) -> Message:
        """Some cycles, as a few frames. Stops where training ends, or a test episode does."""
        model, frames = self.model, []
        cycles = max(1, int(request["cycles"]))
        count = min(cycles, MOST_FRAMES)
        stage = model.run.finished, len(model.tests)
        for index in range(count):
            share = (cycles + index) // count
            if share == 1 or model.run.finished:
                model.step()
            else:
                in_slices(
                    lambda some: self.hurry(some, model.params.episodes), share, self.deadline
                )
            frames.append(self.frame())
            if (model.run.finished, len(model.tests)) != stage:
                return {"frames": frames, "stop": True}
            if time.perf_counter() > self.deadline:
                break
        return {"frames": frames}

    def do_paint(self, request: Message) -> None:
        grid_map, letter = self.model.params.map, str(request["letter"])
        cells = bytearray(grid_map.cells)
        for cell in request["cells"]:
            if cell not in range(len(cells)) or letter not in list(LETTERS):
                raise ValueError("no such cell or letter")
            cells[cell] = ord(letter)
        self.choose("layout", GridMap(grid_map.width, bytes(cells), "That map"))

    def do_upload(self, request: Message) -> None:
        self.choose(
            "layout", parse_map(decode(b64decode(request["file"])), "The map", MAX_SIDE), True
        )

    def do_map(self, request: Message) -> Message:
        return {"download": {"name": "map.txt", "text": str(self.model.params.map)}}

    def do_band(self, request: Message) -> Message:
        """Work a little on this setting's 100 seeds. Ask until it stops."""
        if request.get("anew") or not self.band:
            self.band = Band(self.model.params, self.choices.seed)
        in_slices(self.band.work, 10**9, self.deadline)
        return {"band": self.band.report(), "stop": self.band.is_done}

    def play(self, model: ForagerModel) -> Message:
        model.step()
        return self.frame()

    def frame(self) -> Message:
        run, shown = self.model.run, (self.player or self.model).run
        bodies = shown.world.bodies
        epsilon = q_size = "–"
        if self.learner is not None:
            brain: Any = run.brains[self.learner]
            epsilon = number(brain.schedule.now.epsilon, 4)
            q_size = str(brain.tallies[brain.minds[self.learner].table].q_size)
        totals = self._totals_so_far()
        monitors = {
            "Episode": str(run.episodes_done),
            "Step": str(max(0, run.world.episode.clock - 1)),
            "Current Reward": number(run.world.bodies["episode_reward"].sum() / len(run.brains)),
            "Last Episode Reward": totals["Last Episode Reward"],
            "Epsilon": epsilon,
            "Q-Table Size": q_size,
            "Mode": "Test" if run.finished else "Training",
        }
        return {
            "cells": bodies["state"].tolist(),
            "eaten": bodies["state"][bodies["done"]].tolist(),
            "who": "you" if self.player else monitors["Mode"].lower(),
            "monitors": monitors | totals,
        }

    def _totals_so_far(self) -> dict[str, str]:
        run = self.model.run
        if self._totals[0] != run.episodes_done:
            rewards = mean_rewards(run) if run.episodes_done else np.zeros(1)
            found = np.count_nonzero(run.rows["found"])
            totals = {
                "Last Episode Reward": number(rewards[-1]),
                "Best Reward": number(rewards.max()),
                "Food Found (total)": str(found),
                "Success Rate (%)": number(100 * found / max(1, run.rows.size), 1),
            }
            self._totals = run.episodes_done, totals
        return self._totals[1]

    def scene(self) -> Message:
        params, solution = self.model.params, self.model.run.solution()
        is_gama = params.map == load_map("gama") and grid_rules(params) == grid_rules(GridParams())
        return {
            "rows": str(params.map).split(),
            "episodes": params.episodes,
            "optimum": round(solution.episode_reward, 2) if solution else None,
            "path": solution.path if solution else [],
            "fullBlue": GAMA_FULL_BLUE if is_gama else None,
            "label": self._label(),
        }

    def _label(self) -> str:
        params = self.model.params
        return f"{self.model.run.brain_name(0)} α {params.alpha:g} γ {params.gamma:g}"

    def news(self, known: int) -> Message:
        run = self.model.run
        lines = max(1, CONSOLE_LINES // run.params.foragers)
        epsilons: Any = (
            [] if self.learner is None else run.rows["episode_epsilon"][known:, self.learner]
        )
        return super().news(known) | {
            "epsilons": np.round(epsilons, 4).tolist(),
            "console": list(results.console_lines(run, max(known, run.episodes_done - lines))),
            "explanation": explain_step(self.model, self.learner or 0),
            "score": self._score(),
        }

    def _score(self) -> str:
        if not self.player:
            return ""
        world = self.player.run.world
        yours = f"You: {number(world.bodies[0].episode_reward)}"
        yours += f", your best {number(max(self.scores))}" if self.scores else ""
        totals = self._totals_so_far()
        theirs = f"Agent: last {totals['Last Episode Reward']}, best {totals['Best Reward']}"
        again = " Any arrow starts again." if world.is_over() else ""
        return (
            f"{yours}. {theirs if self.model.episode else 'The agent has not finished yet'}.{again}"
        )

    def buffers(self) -> list[Any]:
        """For each cell: its four Q-values, the largest, that one's action, and its visits."""
        states = self.model.run.world.state_count()
        if self.learner is not None:
            brain: Any = self.model.run.brains[self.learner]
            table = brain.minds[self.learner].table
            q, visits = brain.q[table], brain.visits[table].sum(axis=1)
        else:  # a user's brain is drawn too, if it keeps an array named q
            q, visits = getattr(next(iter(self.model.agents)).brain, "q", None), np.zeros(states)
            if not isinstance(q, np.ndarray) or q.shape != (states, ACTIONS):
                return []
        return [
            np.column_stack([q, q.max(axis=1), q.argmax(axis=1), visits]).astype("<f4").tobytes()
        ]
