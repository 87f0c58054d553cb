"""What users do from Python, each as a whole program, for `benchmarks.commands` to time.

python benchmarks/python_uses.py NAME SIZE
"""

import runpy
import sys
from typing import Any

import forager_abm

CORRIDOR = "corridor.py:Corridor"


def grid(episodes: int) -> None:
    model = forager_abm.GridModel(episodes=episodes, rng=0)
    model.run_episodes()
    print(model.history, model.summary())


def own_world(length: int) -> None:
    model = forager_abm.ForagerModel(world=CORRIDOR, length=length, episodes=10 * length, rng=0)
    model.run_episodes()
    print(model.history)


def checks(_: int) -> None:
    forager_abm.check_world(CORRIDOR)
    forager_abm.check_brain("my_brain.py:ExpectedSarsa")


def arena(foragers: int) -> None:
    model = forager_abm.ArenaModel(foragers=foragers, rng=0)
    model.step()
    model.run_episodes()
    print(model.history)


def commons(foragers: int) -> None:
    model = forager_abm.CommonsModel(foragers=foragers, size=max(10, foragers // 5), rng=0)
    model.step()
    model.run_episodes()
    print(model.history)


def batch_run(runs: int) -> None:
    import mesa

    fixed = {"episodes_per_step": 100}
    mesa.batch_run(forager_abm.GridModel, fixed, rng=range(runs), display_progress=False)


def gymnasium(steps: int) -> None:
    from gymnasium import make

    env = make("forager_abm.envs:forager/Arena-v0")
    env.reset(seed=0)
    action = env.action_space.sample()
    for _ in range(steps):
        if any(env.step(action)[2:4]):
            env.reset()


def pettingzoo(foragers: int) -> None:
    from forager_abm.envs.parallel import parallel_env

    env = parallel_env("commons", foragers=foragers, size=max(10, foragers // 5))
    env.reset(seed=0)
    while env.agents:
        env.step(dict.fromkeys(env.agents, 1))


def _crowd(learner: Any, agents: int, observe: Any) -> None:
    for step in range(100):
        for agent in range(agents):
            learner.reward(agent, learner.act(agent, observe(agent + step)) == agent % 5)
    for agent in range(agents):
        learner.cut_off(agent, observe(agent + 100))
    learner.end_episode()
    learner.save("learner", force=True)
    print(forager_abm.Learner.load("learner").history)


def own_tables(agents: int) -> None:
    learner = forager_abm.Learner("sarsa-lambda", actions=5, shared=False, rng=0)
    _crowd(learner, agents, lambda number: number % 50)


def shared_network(agents: int) -> None:
    learner = forager_abm.Learner("ppo", actions=5, rng=0)
    _crowd(learner, agents, lambda number: [number % 5, number % 7, number % 2])


def prisoners(side: int) -> None:
    runpy.run_path("prisoners.py")["Prison"](side, side, rng=0).run_for(50)


def steps(episodes: int) -> None:
    model = forager_abm.GridModel(episodes=episodes, rng=0)
    model.record_steps()
    model.run_episodes()
    model.plot().savefig("plot.png")
    print(model.step_table)


if __name__ == "__main__":
    globals()[sys.argv[1]](int(sys.argv[2]))
