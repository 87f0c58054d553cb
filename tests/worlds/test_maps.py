import pytest
from hypothesis import given
from hypothesis import strategies as st

from forager_abm import GridModel
from forager_abm.params.composing import run_params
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
