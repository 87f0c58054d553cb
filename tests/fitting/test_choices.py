"""A fit's data, as people bring them."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forager_abm import fit
from forager_abm.fitting.choices import read_choices
from forager_abm.fitting.spec import FitSpec


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, **spec):
    Path("c.csv").write_text(text)
    return read_choices(FitSpec(data="c.csv", **spec))


def moves(subject, *parts):
    return subject.trials[list(parts or ("action", "reward"))].tolist()


def test_hbayesdms_file():
    text = "subjID\tchoice\toutcome\n9\t2\t1\n9\t1\t-1\n3\t1\t1\n9\t2\t-1\n"
    choices = read(text)
    assert choices.actions == [1, 2]
    assert {one.name: moves(one) for one in choices.subjects} == {
        9: [(1, 1), (0, -1), (1, -1)],
        3: [(0, 1)],
    }
    assert [one.name for one in choices.subjects] == [9, 3]


JSPSYCH = """"rt","stimulus","response","task","points"
"812","<p>Press a key, then ""go""; ready?
</p>"," ","",""
"400","[""a"",""b""]","f","choice","1"
"null","[""a"",""b""]","null","choice","0"
"377","+","null","fixation",""
"390","[""a"",""b""]","{key}","choice","0.5"
"""


def test_a_file_for_each_subject_with_rows_that_are_no_trials():
    for name, key in ("ann", "j"), ("bo", "F"):
        Path(f"{name}.csv").write_text(JSPSYCH.format(key=key))
    spec = {"columns": {"action": "response", "reward": "points"}, "where": {"task": "choice"}}
    fits = fit("*.csv", "random", **spec)
    assert fits[["subject", "trials", "missed"]].to_numpy().tolist() == [
        ["ann", 2, 1],
        ["bo", 2, 1],
    ]
    ann, bo = read_choices(FitSpec(data="*.csv", **spec | {"where": {"points": "*"}})).subjects
    assert (moves(ann), moves(bo)) == ([(0, 1), (1, 0.5)], [(0, 1), (0, 0.5)])


def test_a_missed_trial_is_skipped_and_counted():
    data = pd.DataFrame({"subject": [1, 1, 1, 1, 1, 2, 2], "action": [0, None, 0, -1, 1, None, -1]})
    data["reward"] = [1, None, 0, -5, 1, 0, 0]
    fits = fit(data, missed=-1, fixed={"exploration": "softmax", "alpha": 0.5})
    assert fits[["trials", "missed"]].to_numpy().tolist() == [[3, 2], [0, 2]]
    assert fits.log_likelihood[0] == pytest.approx(-1.99316, abs=1e-5)
    assert fits.log_likelihood.isna()[1]


def test_a_dataframes_subjects_stay_as_they_are_even_in_its_index():
    data = pd.DataFrame({"subject": ["2", "1", "2", "1"], "action": [0, 1, 1, 0], "reward": 1})
    assert fit(data.set_index("subject"), "random").subject.tolist() == ["2", "1"]


def test_a_point_among_decimal_commas_is_not_read_as_one():
    with pytest.raises(ValueError, match="row 3: the reward"):
        read("action;reward\na;0,5\nb;1.000\n")


def test_a_word_for_a_gap_is_an_action_once_it_is_listed():
    [subject] = read("action,reward\nNone,1\ngo,0\n", actions=["go", "None"]).subjects
    assert moves(subject) == [(1, 1), (0, 0)]


ENDINGS = ("next_state", "next_action", "terminated", "ends_episode")


@pytest.mark.parametrize(
    ("more", "cells", "expected"),
    [
        ("episode", (1, 1, 2), [(0, -1, True, True), (1, -1, True, True), (0, -1, True, True)]),
        (
            "next_state",
            ("b", "", "b"),
            [(1, 1, False, False), (1, -1, True, True), (1, -1, False, True)],
        ),
        (
            "next_state,episode",
            ("b,1", "c,1", "b,2"),
            [(1, 1, False, False), (2, -1, True, True), (1, -1, True, True)],
        ),
        (
            "next_state,episode,terminated",
            ("b,1,False", "c,1,False", "b,2,True"),
            [(1, 1, False, False), (2, -1, False, True), (1, -1, True, True)],
        ),
    ],
)
def test_where_episodes_end(more, cells, expected):
    text = "state,action,reward,{}\na,0,0,{}\nb,1,0,{}\na,0,0,{}\n".format(more, *cells)
    assert moves(read(text).subjects[0], *ENDINGS) == expected


def test_each_forager_of_each_run_is_a_subject():
    for name in "ab":
        Path(f"{name}.csv").write_text("forager,action,reward\n0,0,1\n1,1,2\n0,1,3\n")
    subjects = read_choices(FitSpec(data="*.csv")).subjects
    assert [one.name for one in subjects] == ["a:0", "a:1", "b:0", "b:1"]
    assert moves(subjects[2]) == [(0, 1), (1, 3)]


PLAIN = "My study\n\nsubject,cue,action,reward\n1,x,left,1\n\n1,y,right,0\n"


@pytest.mark.parametrize(
    ("more", "spec", "cause"),
    [
        ("", {"columns": {"state": "cu"}}, r"c.csv has no column cu \(did you mean cue"),
        ("", {"columns": {"cue": "state"}}, "Put your own name second"),
        ("", {"columns": {"episode": "cue"}}, "episode would have no effect"),
        ("", {"columns": {"next_state": "cue"}}, "need a column for state"),
        ("", {"where": {"cue": "z"}}, "no trials with the values of where"),
        ("", {"actions": ["left", "up"]}, "row 6: the action 'right' is none of left, up"),
        ("", {"columns": {"state": "cue"}, "states": "xy"}, "give a list"),
        ("", {"columns": {"state": "cue"}, "states": ["x"]}, "row 6: the state 'y' is none of x"),
        ("", {"where": {"cue": "x"}}, "the only action is 'left'"),
        ("1,x,left,lots", {}, "row 7: the reward 'lots' is not a finite number"),
        ("1,x,left,", {}, "row 7: the reward is empty"),
        (",x,left,1", {}, "row 7: the subject is empty"),
        ("1,NA,left,1", {"columns": {"state": "cue"}}, "row 7: the state 'NA' marks a gap"),
        ("1,x,-1,1\n1,x,left,1", {}, "row 7: the action -1 is unlike 'left'"),
        ("1,x,lefft,1\n" + "1,x,left,1\n" * 30, {}, "row 7: the action 'lefft' may be a slip"),
        ("1,x,*left*,1", {}, r"row 7: the action '\*left\*' may be a slip for 'left'"),
        ("1,X,left,1", {"columns": {"state": "cue"}}, "row 7: the state 'X' may be a slip"),
        ("Total,,,1", {}, "row 7: the subject 'Total' has only this row"),
        ("1,x,left,0,5", {}, "Expected 4 fields in line 7"),
    ],
)
def test_a_mistake_names_its_row_and_its_cause(more, spec, cause):
    with pytest.raises(ValueError, match=cause):
        read(PLAIN + more, **spec)


def test_a_file_without_the_usual_names_lists_its_own():
    with pytest.raises(ValueError, match=r"has no column action\. It has key, points"):
        read("key,points\nf,1\n")


@given(
    trials=st.lists(
        st.tuples(
            st.sampled_from(["007", "7", "NA", "Zoë", "a;b", "1,5"]),
            st.sampled_from(["gauche", "à droite"]),
            st.integers(-9, 9).map(lambda quarters: quarters / 4),
        ),
        min_size=3,
        max_size=12,
    ),
    form=st.sampled_from([(",", "."), (";", ","), ("\t", ","), (";", ".")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_a_file_in_any_form_gives_the_trials_that_were_written(trials, form, encoding):
    rows, actions = (
        pd.DataFrame(trials, columns=["Subject", "Action", "Reward"]),
        ["gauche", "à droite"],
    )
    rows.to_csv("c.csv", sep=form[0], decimal=form[1], encoding=encoding, index=False)
    expected = {}
    for subject, action, reward in trials:
        expected.setdefault(subject, []).append((actions.index(action), reward))
    subjects = read_choices(FitSpec(data="c.csv", actions=actions)).subjects
    assert [(str(one.name), moves(one)) for one in subjects] == list(expected.items())
