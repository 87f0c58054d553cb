"""What a run must keep straight across changes, tests and recordings."""

import numpy as np

from forager_abm import ArenaModel, GridModel
from tests.helpers import LEFT, RIGHT, UP, first, scripted, stepped


def test_a_new_step_limit_holds_from_the_episode_under_way():
    model = stepped(GridModel(brain=scripted(UP), episodes=2, max_steps_per_episode=50), 2)
    model.set_parameters(max_steps_per_episode=7)
    model.run_episodes()
    assert model.history.steps.tolist() == [7, 7]


def test_training_that_resumes_in_the_middle_of_a_test_begins_a_new_episode():
    model = GridModel(map=["S...F"], brain=scripted(RIGHT), episodes=1)
    model.run_episodes()
    assert first(stepped(model, 2)).coordinate == (2, 0)
    model.set_parameters(episodes=2)
    assert first(model).coordinate == (0, 0)
    model.run_episodes()
    assert model.history.steps.iloc[-1] == 4


def test_a_brains_memory_of_one_test_is_cleared_before_the_next():
    class OneStepLeft:
        """It bumps into the edge once in each episode, if it is told when they end."""

        has_bumped = False

        def act(self, observation):
            action, self.has_bumped = RIGHT if self.has_bumped else LEFT, True
            return action

        def end_episode(self):
            self.has_bumped = False

    model = GridModel(map=["S.F"], brain=OneStepLeft, episodes=1)
    model.run_episodes()
    assert [model.test_episode().steps[0] for _ in range(3)] == [3, 3, 3]


def test_a_recording_that_starts_late_numbers_its_episodes_as_the_history_does():
    model = GridModel(map=["S.F"], brain=scripted(RIGHT), episodes=4)
    while model.episode < 2:
        model.step()
        model.close_episode()
    model.record_steps()
    model.run_episodes()
    assert model.step_table[["episode", "step"]].to_numpy().tolist() == [
        [3, 1],
        [3, 2],
        [4, 1],
        [4, 2],
    ]


def test_a_continuous_action_is_clipped_at_both_ends():
    model = ArenaModel(map=["...", ".S.", "..F"], brain=scripted(np.array([-7.0, 7.0])))
    assert first(stepped(model, 1)).transition.action.tolist() == [-1, 1]


def test_food_that_is_added_in_mid_episode_keeps_the_episode_going():
    model = GridModel(map=["SF.", "S.."], foragers=2, brain=scripted(RIGHT), episodes=1)
    model.set_parameters(map=["SF.", "S.F"])
    model.run_episodes()
    assert model.history.found.tolist() == [True, True]
