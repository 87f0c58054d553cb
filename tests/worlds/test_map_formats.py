"""Maps as courses already have them, and holes."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import MAPS

from forager_abm import GridModel, solve, sweep
from tests.helpers import DOWN, RIGHT, scripted, trained

OCTILE = "type octile\nheight 3\nwidth 4\nmap\n..@.\n.T..\n....\n"
CORNERS = {"start": "0,0", "food": "3,0"}


def rows_of(source, **places):
    return str(GridModel(map=source, **places).params.map).split()


@pytest.mark.parametrize(
    ("source", "places", "rows", "steps"),
    [
        ("#S   #\n#   F#\n", {}, "#S...# #...F#", 4),
        ("    #S   #\r\n    #   F# \r\n", {}, "#S...# #...F#", 4),
        ("S #\n   F\n", {}, "S.#. ...F", 4),
        ("S#F \n    \n ## \n", {}, "S#F. .... .##.", 4),
        ("S \n F\n", {}, "S. .F", 2),
        ("S,#\n,\nF,#\n", {}, "S# .. F#", 2),
        ("\tS\t\t#\n\t\t\t\n\t#\t\tF\n", {}, "S.# ... #.F", 4),
        (["   ", "S#F"], {}, "... S#F", 4),
        (["S.", "#F"], {}, "S. #F", 2),
        ("SFFH\nFHFF\nFFFG\n", {}, "S..H .H.. ...F", 5),
        ("S.#\n..G\n", {}, "S.# ..F", 3),
        (OCTILE, CORNERS, "S.#F .#.. ....", 7),
        ("0,0,1,0\n1,0,1,0\n0,0,0,0\n", CORNERS, "S.#F #.#. ....", 7),
        ("0.0 1.00e+00 0.0 0.0\n0.0 0.0 0.0 0.0\n", CORNERS, "S#.F ....", 5),
        (np.eye(2, 4, 1) * [[1], [0]], {"start": (0, 0), "food": [3, 0]}, "S#.F ....", 5),
        ("S.F\n..C\n", {"start": "2,0", "food": "0,0"}, "F.S ..C", 2),
    ],
)
def test_a_map_is_read_as_meant(source, places, rows, steps):
    assert rows_of(source, **places) == rows.split()
    assert solve(map=source, **places).episode_steps == steps


@pytest.mark.parametrize(
    ("source", "places", "message"),
    [
        ("S,.\n,\nF,.\n", {}, "line 2 has a blank cell"),
        ("#S  .#\n#.  F#\n", {}, r"both \. and spaces"),
        ("S  #\n\n#  F\n", {}, "line 2 is empty"),
        (OCTILE, {}, 'give start="x,y"'),
        (OCTILE.removesuffix("....\n"), CORNERS, "header says 4 by 3"),
        (OCTILE, CORNERS | {"start": "2,0"}, "start 2,0 is not on floor"),
        (OCTILE, CORNERS | {"food": "0,3"}, "food 0,3 is off"),
        (OCTILE, CORNERS | {"food": "0,0"}, "food 0,0 is not on floor"),
        (OCTILE, CORNERS | {"food": "3"}, "^food: give x and y[^;]*$"),
        ("SHF\n", {}, "cannot be reached"),
        (7, {}, "list of rows, not 7"),
    ],
)
def test_what_could_be_misread_is_refused(source, places, message):
    with pytest.raises(ValueError, match=message):
        GridModel(map=source, **places)


def test_places_reach_commands_and_sweeps(forager):
    Path("a.map").write_text(OCTILE)
    assert "in 7 steps" in forager("solve", "--map=a.map", "--start=0,0", "--food=3,0")[1]
    fixed = {"map": "a.map", "start": "0,0", "brain": "optimal", "episodes": 1}
    rows = sweep(world="grid", replicates=1, fixed=fixed, vary={"food": ["1,0", "3,0"]})
    assert rows.mean_reward.tolist() == [100, 94]


@pytest.mark.parametrize("name", MAPS)
def test_the_lake_is_worth_what_gymnasiums_own_table_says(name):
    lake = gymnasium.make("FrozenLake-v1", map_name=name).unwrapped
    values = np.zeros(len(lake.P))
    for _ in range(300):
        for state, actions in lake.P.items():
            values[state] = max(
                sum(p * (reward + 0.9 * values[to]) for p, to, reward, _ in outcomes)
                for outcomes in actions.values()
            )
    rewards = {"step_reward": 0, "bump_reward": 0, "pit_reward": 0, "food_reward": 1}
    ours = solve(map=lake.desc, slip=2 / 3, gamma=0.9, **rewards)
    assert ours.start_value == pytest.approx(values[0])
    history = trained(
        GridModel(
            map=MAPS[name], slip=2 / 3, gamma=0.9, brain="optimal", episodes=4000, rng=0, **rewards
        )
    ).history
    assert history.found.mean() == pytest.approx(ours.success_rate, abs=0.03)


def test_a_hole_is_a_true_ending_without_a_meal():
    model = trained(GridModel(map=["SH", ".F"], brain=scripted(RIGHT), episodes=3))
    assert model.history[["reward", "found"]].values.tolist() == [[-100, False]] * 3
    assert trained(GridModel(map=["SH", ".F"], alpha=1, epsilon=1)).q_table().iloc[0, RIGHT] == -100


def test_the_others_go_on_when_one_falls():
    brains = [scripted(RIGHT), scripted(DOWN)]
    model = trained(GridModel(map=["SH", "..", "FF"], foragers=2, brain=brains, episodes=2))
    assert model.history.tail(2)[["steps", "found"]].values.tolist() == [[1, False], [2, True]]
    assert model.steps < 10
