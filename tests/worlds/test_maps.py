import pytest
from hypothesis import given
from hypothesis import strategies as st

from forager_abm import GridModel
from forager_abm.params.composing import run_params
from forager_abm.training.params import training_for
from forager_abm.worlds.grid import Grid
from forager_abm.worlds.maps import MAX_BYTES, load_map

ROWS = ["S.#F", "#...", "#PC."]


@given(
    separator=st.sampled_from(["", " ", "\t", ",", ";", ", ", "  "]),
    line_end=st.sampled_from(["\n", "\r\n", "\r", " \n", "\n\n", ",\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    case=st.sampled_from([str.upper, str.lower]),
    before=st.sampled_from(["", "\n", "  ", ",,,\n"]),
)
def test_a_map_as_people_save_it(tmp_path, separator, line_end, encoding, case, before):
    text = before + "".join(separator.join(case(row)) + line_end for row in ROWS)
    (tmp_path / "map.txt").write_bytes(text.encode(encoding))
    assert str(run_params("grid", map=tmp_path / "map.txt").map).split() == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S.F\n\n..\n", "line 3 has 2 cells, but line 1 has 3"),
        ("S.F\n.x.\n", "line 2, column 2: unknown letter 'X'"),
        ("..F\n", "no start"),
        ("S..\n", "no food"),
        ("S.F\n.##\n.PF\n", "food at row 3, column 3 cannot be reached"),
        ("SF#\n##S\n", "start at row 2, column 3"),
        ("S,,F\n.,,.\n", "line 1 has a blank cell"),
        ("S,F,\n,.,.\n", "line 1 has a blank cell"),
        (" \n", "empty"),
        ("S" + "." * 499 + "F\n", "501 by 1 cells, past the limit of 500 by 500"),
    ],
)
def test_a_fault_is_located(text, message):
    with pytest.raises(ValueError, match=message):
        GridModel(map=text)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "map").open("wb") as file:
        file.truncate(MAX_BYTES * 100)
    with pytest.raises(ValueError, match="larger than the limit"):
        load_map(str(tmp_path / "map"))


def test_flags_override_what_a_built_in_map_brings():
    params = run_params("grid", map="cliff", gamma=0.9)
    assert (params.gamma, params.food_reward) == (0.9, -1)


class Placed(Grid):
    defaults = {"map": ["...."] * 2, "start": "1,1", "food": "2,1"}


@pytest.mark.parametrize(
    ("given", "rows"),
    [
        ({}, "..../.SF."),
        ({"map": ["S..F", "...."]}, "S..F/...."),
        ({"map": ["S..S", "...."]}, "S..S/..F."),
        ({"map": ["...C", "...."]}, "...C/.S.."),
        ({"map": ["SF"]}, "SF"),
        ({"map": ["S..F", "...."], "start": "0,1"}, "...F/S..."),
    ],
)
def test_a_worlds_start_and_food_fill_only_the_gaps_of_a_given_map(given, rows):
    params = run_params(Placed, **given)
    assert str(params.map).split() == rows.split("/")
    assert params.but(alpha=0.3).world_values() == params.world_values()
    assert training_for(params).map == params.map
    recorded = {name: params.plain()[name] for name in ("map", "start", "food")}
    assert run_params(Placed, **recorded).map == params.map


def test_a_worlds_start_moves_that_of_the_default_map_but_not_of_a_named_one():
    class Moved(Grid):
        defaults = {"start": "1,0"}

    assert run_params(Moved).map.starts == [1]
    assert run_params(Moved, map="maze").map == load_map("maze")


def test_each_map_of_a_run_is_judged_anew():
    model = GridModel(world=Placed, map=["S..F", "...."])
    model.set_parameters(map=["...F", "...."])
    assert str(model.params.map).split() == ["...F", ".S.."]
    model.set_parameters(map=["F..S", "...."])
    assert str(model.params.map).split() == ["F..S", "...."]
