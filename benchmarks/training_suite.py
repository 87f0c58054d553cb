"""What `train` earns with its defaults: on the levels' seven tasks, and in users' worlds.

    python -m benchmarks.training_suite levels [TASK]... [--reference] [--steps N] [--seeds 5]
    python -m benchmarks.training_suite own [NAME]... [--plain] [--seeds 3]
    python -m benchmarks.training_suite learner

A score is the summed reward of all foragers in an episode, as a mean over fresh episodes.
"""

import statistics
import time
import warnings
from typing import Any

import cyclopts
import numpy as np

from benchmarks import held_out_worlds as held_out
from benchmarks import suite_worlds as worlds
from forager_abm import Learner, train
from forager_abm.engine.run import Run
from forager_abm.jit.calling import Caller
from forager_abm.params.composing import run_params
from forager_abm.training.defaults import SHAPED
from forager_abm.training.params import training_class
from forager_abm.training.rollout import make_rollout
from forager_abm.worlds.levels.params import BENCHMARK

FIRST_SEED = 201  # tune on lower ones
SUITE: dict[str, tuple[type, dict[str, Any], int]] = {  # a world, its task, and episodes to score
    "levels": (worlds.OwnLevels, {"view": "reference"}, 2000),
    "commons": (worlds.OwnCommons, {"sharing": 1}, 300),
    "arena": (worlds.OwnArena, {"foragers": 2, "random_starts": True}, 200),
    "patches": (worlds.OwnPatches, {}, 200),
    "signpost": (worlds.Signpost, {}, 1000),
    "cart-pole": (worlds.CartPole, {}, 100),
    "pendulum": (worlds.Pendulum, {}, 300),
    "crowd": (worlds.Crowd, {}, 3),
    "mountain-car": (held_out.MountainCar, {}, 200),
    "scent": (held_out.Scent, {}, 500),
    "chase": (held_out.Chase, {}, 500),
    "nests": (held_out.Nests, {}, 1000),
}
PATIENT = {"layers": 2, "gamma": 0.9, "half_pace_at": 200_000}  # a Learner's, for the levels
PATIENT |= {"learning_rate": 0.01, "entropy": 0.03}
app = cyclopts.App()


def score(world: Any, episodes: int, **parameters: Any) -> float:
    run = Run(run_params(world, episodes=episodes, **parameters), 0)
    run.advance()
    return float(run.rows["reward"].sum() / episodes)


def report(name: str, world: Any, task: dict, episodes: int, seeds: int, **settings: Any) -> None:
    """The time is the training's alone, as compiling is done beforehand."""
    warnings.simplefilter("ignore")
    settings |= {"progress": False, "device": "cpu"}
    train(world, seed=0, **task, **settings | {"steps": 1})
    scores, seconds = [], []
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        began = time.process_time()
        trained = train(world, seed=seed, **task, **settings)
        seconds.append(time.process_time() - began)
        scores.append(score(world, episodes, checkpoint=trained.checkpoint, **task))
    each, steps = " ".join(f"{one:.3f}" for one in scores), trained.log.steps.iloc[-1]
    median, cpu = statistics.median(scores), statistics.median(seconds)
    print(f"{name}: {median:.3f} ({each}), {steps:,} steps in {cpu:.0f} s", flush=True)


@app.command
def levels(*tasks: str, reference: bool = False, steps: int | None = None, seeds: int = 5) -> None:
    """With --reference, the published problem: lbforaging's view, and the team's reward."""
    problem = {"view": "reference", "sharing": 1} if reference else {}
    budget = {"steps": steps} if steps else {}
    for task in tasks or BENCHMARK:
        report(task, "levels", problem | {"task": task}, 2000, seeds, **budget)


@app.command
def own(*names: str, plain: bool = False, seeds: int = 3) -> None:
    """With --plain, the declared defaults, which take no account of a world's features."""
    for name in names or SUITE:
        world, task, episodes = SUITE[name]
        declared = training_class(world).of(task)
        settings = {one: getattr(declared, one) for one in SHAPED} if plain else {}
        report(name, world, task, episodes, seeds, **settings)
        if world is worlds.Crowd:
            for brain in ("random", worlds.ToTheNearestPlant):
                print(f"  {getattr(brain, '__name__', brain)}: {score(world, 3, brain=brain):.0f}")


@app.command
def learner(decisions: int = 600_000) -> None:
    """A Learner plays 32 fields of the levels. The score is from the last sixth of its episodes."""
    task = {"view": "reference", "worlds": 32, "sequence_length": 1, "one_hot_action": False}
    training = training_class("levels").of(task)
    agents, sure_of = range(training.sequences), np.eye(6, dtype=np.float32)
    for settings in {}, PATIENT:
        fields, returns = make_rollout(training, np.random.default_rng(FIRST_SEED)), []
        team, call = Learner("ppo", 6, rng=FIRST_SEED, **settings), Caller(fields, compiles=True)
        for _ in range(decisions // len(agents)):
            call("begin")
            call("step", sure_of[team.act_all(agents, fields.inputs[0])], 0)
            team.reward_all(agents, fields.rewards[0])
            for agent in np.flatnonzero(fields.over.repeat(training.foragers)).tolist():
                if fields.terminated[0, agent]:
                    team.done(agent)
                else:
                    team.cut_off(agent, fields.inputs[1, agent])
                returns.append(fields.episode_rewards[agent] * training.foragers)
        print(f"{settings or 'the defaults'}: {np.mean(returns[-len(returns) // 6 :]):.3f}")


if __name__ == "__main__":
    app()
