"""Q-learning, SARSA and Dyna-Q (Sutton and Barto, sections 6.5, 6.4 and 8.2)."""

from typing import NamedTuple

import numpy as np

from forager_abm.brains.choosing import best_value, epsilon_greedy, greedy
from forager_abm.brains.schedule import Schedule, make_schedule
from forager_abm.core.chance import below
from forager_abm.core.compiling import compilable, rule
from forager_abm.core.params import RunParams
from forager_abm.core.protocols import ACTIONS, Observation, Row, Transition
from forager_abm.records import Index, Records, columns, record, records

MAX_TABLE_ROWS = 25_000_000
UNDECIDED = -1
OUTCOME = columns(reward=np.float64, next_state=np.int32, terminal=np.bool_, known=np.bool_)


@record
class Mind:
    """What the brain keeps for each forager, much of it so that the app can explain a step."""

    table: Index
    next_action: int  # SARSA chooses one step ahead
    alpha: float
    gamma: float
    old_value: float
    next_value: float
    new_value: float
    explored: bool
    next_explored: bool


@record
class Tally:
    q_size: int  # pairs of state and action ever written to this table
    remembered: int  # pairs in Dyna-Q's model


@rule
def bellman_update(
    value: float, reward: float, next_value: float, alpha: float, gamma: float
) -> float:
    """Q(s, a) ← Q(s, a) + α [r + γ Q(s', a') − Q(s, a)]"""
    return value + alpha * (reward + gamma * next_value - value)


@compilable
class TabularBrain(NamedTuple):
    """A Q-table for each of its foragers, or one that they share."""

    on_policy: bool  # SARSA
    remembers: bool  # Dyna-Q
    planning_steps: int
    gamma: float
    random_ties: bool
    schedule: Schedule
    rng: np.random.Generator
    minds: Records
    tallies: Records
    q: np.ndarray  # [table, state, action]
    visits: np.ndarray  # [table, state, action]
    outcomes: np.ndarray  # Dyna-Q's model: what each state and action last led to
    tried: np.ndarray  # [table, n]: the pairs in that model, as state * ACTIONS + action

    def act(self, observation: Observation) -> int:
        mind = self.minds[observation.forager]
        values = self.q[mind.table, observation.state]
        if observation.testing:
            action, explored = greedy(values, self.random_ties, self.rng), False
        elif mind.next_action != UNDECIDED:
            action, explored = mind.next_action, mind.next_explored
        else:
            action, explored = self.choose(values)
        mind.explored = explored
        return action

    def choose(self, values: np.ndarray) -> tuple[int, bool]:
        return epsilon_greedy(values, self.schedule.now.epsilon, self.random_ties, self.rng)

    def learn(self, move: Transition) -> None:
        mind = self.minds[move.forager]
        table = mind.table
        q = self.q[table]

        if move.terminal:  # nothing follows a true ending
            next_value = 0.0
        elif self.on_policy:  # SARSA looks ahead to the action that it will really take
            mind.next_action, mind.next_explored = self.choose(q[move.next_state])
            next_value = q[move.next_state, mind.next_action]
        else:  # Q-learning looks ahead to the best one
            next_value = best_value(q[move.next_state])

        old_value = float(q[move.state, move.action])
        alpha = self.schedule.now.alpha
        new_value = bellman_update(old_value, move.reward, next_value, alpha, self.gamma)
        q[move.state, move.action] = new_value

        mind.old_value, mind.next_value, mind.new_value = old_value, next_value, new_value
        mind.alpha, mind.gamma = alpha, self.gamma
        visits = self.visits[table, move.state, move.action]
        self.visits[table, move.state, move.action] = visits + 1
        if not visits:
            self.tallies[table].q_size += 1
        if self.remembers:
            self.remember(table, move)
            self.plan(table)

    def remember(self, table: int, move: Transition) -> None:
        outcome, tally = self.outcomes[table, move.state, move.action], self.tallies[table]
        if not outcome["known"]:
            self.tried[table, tally.remembered] = move.state * ACTIONS + move.action
            tally.remembered += 1
        outcome["known"] = True
        outcome["reward"] = move.reward
        outcome["next_state"] = move.next_state
        outcome["terminal"] = move.terminal

    def plan(self, table: int) -> None:
        """Learn again from remembered moves, picked at random."""
        q, alpha = self.q[table], self.schedule.now.alpha
        for _ in range(self.planning_steps):
            pair = self.tried[table, below(self.tallies[table].remembered, self.rng)]
            state, action = pair // ACTIONS, pair % ACTIONS
            outcome = self.outcomes[table, state, action]
            next_value = 0.0 if outcome["terminal"] else best_value(q[outcome["next_state"]])
            q[state, action] = bellman_update(
                q[state, action], outcome["reward"], next_value, alpha, self.gamma
            )

    def end_episode(self) -> None:
        self.schedule.end_episode()
        for forager in range(len(self.minds)):
            self.minds[forager].next_action = UNDECIDED

    def report(self, forager: int, row: Row) -> None:
        row["episode_epsilon"] = self.schedule.now.epsilon
        row["q_size"] = self.tallies[self.minds[forager].table].q_size

    def retuned(self, params: RunParams) -> "TabularBrain":
        """The same tables, learning under other settings."""
        return self._replace(
            planning_steps=params.planning_steps,
            gamma=params.gamma,
            random_ties=params.ties == "random",
            schedule=make_schedule(params, self.schedule.now),
        )


def make_tabular(
    kind: str, params: RunParams, states: int, foragers: list[int], rng: np.random.Generator
) -> TabularBrain:
    """A blank brain for these foragers."""
    tables = 1 if params.shared_brain else len(foragers)
    if tables * states > MAX_TABLE_ROWS:
        raise ValueError(
            f"foragers: {tables} Q-tables of {states:,} states are past the limit of "
            f"{MAX_TABLE_ROWS:,} states in all. Use fewer foragers, or shared_brain"
        )
    minds = records(params.foragers, Mind)
    minds["table"][foragers] = np.arange(len(foragers)) % tables
    minds["next_action"] = UNDECIDED
    modelled = states if kind == "dyna-q" else 0
    return TabularBrain(
        on_policy=kind == "sarsa",
        remembers=kind == "dyna-q",
        planning_steps=params.planning_steps,
        gamma=params.gamma,
        random_ties=params.ties == "random",
        schedule=make_schedule(params),
        rng=rng,
        minds=minds,
        tallies=records(tables, Tally),
        q=np.zeros((tables, states, ACTIONS)),
        visits=np.zeros((tables, states, ACTIONS), np.int64),
        outcomes=np.zeros((tables, modelled, ACTIONS), OUTCOME),
        tried=np.zeros((tables, modelled * ACTIONS), np.int32),
    )
