"""Each subject's trials, checked, and numbered as a brain needs them."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from forager_abm.fitting.labels import gaps_besides, number_states, numbered_actions, refuse
from forager_abm.fitting.sources import Label, each_distinct, label_of, read_rows
from forager_abm.fitting.spec import FitSpec

MAX_TABLE_SIZE = 10_000_000  # states times actions
TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False}
TRIAL = np.dtype(
    [
        ("state", "i8"),
        ("action", "i8"),
        ("reward", "f8"),
        ("next_state", "i8"),
        ("next_action", "i8"),  # in the same episode, or -1
        ("terminated", "?"),
        ("ends_episode", "?"),  # with a true ending, or by being cut off
    ],
    align=True,
)


class Subject(NamedTuple):
    name: Any
    trials: np.ndarray
    missed: int
    source: str
    rows: np.ndarray  # each trial's, in that source


class ChoiceData(NamedTuple):
    subjects: list[Subject]
    actions: list[Label]
    states: list[Label]


def read_choices(spec: FitSpec, folder: Path = Path()) -> ChoiceData:
    rows = read_rows(spec, folder)
    if "next_state" in rows and "state" not in rows:
        raise ValueError("the data have a next_state, so they need a column for state too")
    for role in ("episode", "terminated"):
        if role in spec.columns and "next_state" not in rows:
            raise ValueError(
                f"columns: {role} would have no effect, as without next_state "
                "each trial is a whole episode"
            )
    no_action = gaps_besides(spec.actions) | set(map(label_of, spec.missed))
    rows["is_missed"] = rows["action"].isin(no_action)
    made = rows[~rows["is_missed"]]
    if made.empty:
        raise ValueError(f"{rows['source'].iloc[0]} has no trial with an action")
    _check_cells(made, spec)
    _refuse_notes(rows, spec)
    actions, rows["action"] = numbered_actions(made, spec.actions)
    states = number_states(rows, made, spec.states)
    if len(states) * len(actions) > MAX_TABLE_SIZE:
        raise ValueError(
            f"{len(states):,} states times {len(actions):,} actions is past the limit of "
            f"{MAX_TABLE_SIZE:,}: are those the right columns?"
        )
    return ChoiceData(_subjects(rows, spec), actions, states)


def _check_cells(made: pd.DataFrame, spec: FitSpec) -> None:
    """What a row must have, once it has an action."""
    try:
        refuse(made, ~np.isfinite(made["number"]), "reward", "is not a finite number")
        for role in ("subject", "episode" if "next_state" in made else None):
            if role in made:
                refuse(made, made[role] == "", str(role), "")
        if "state" in made:
            is_gap = made["state"].isin(gaps_besides(spec.states))
            refuse(made, is_gap, "state", "marks a gap, unless you list it in states")
    except ValueError as error:
        raise ValueError(f"{error}. If this is no trial, leave it out with where") from None
    if "terminated" in made and "next_state" in made:
        is_known = each_distinct(made["terminated"], lambda one: str(one).lower() in TRUTH, bool)
        refuse(made, ~is_known, "terminated", "is neither true nor false")


def _refuse_notes(rows: pd.DataFrame, spec: FitSpec) -> None:
    """A row of totals would be a subject of its own, with no action or with a new one."""
    if "subject" in rows and not rows["subject"].is_unique:
        is_new = (spec.actions is None) & ~rows["action"].duplicated(keep=False)
        is_alone = (rows["subject"] != "") & ~rows["subject"].duplicated(keep=False)
        problem = "has only this row, which is unlike the others. Delete any totals or notes"
        refuse(rows, is_alone & (rows["is_missed"] | is_new), "subject", problem)


def _subjects(rows: pd.DataFrame, spec: FitSpec) -> list[Subject]:
    """In the order in which they first appear. No subject spans two files."""
    has_names = "subject" in rows
    rows = rows[rows["subject"] != ""] if has_names else rows.assign(subject=0)
    groups = rows.groupby(["source", "subject"], sort=False).indices
    keys: list[Any] = sorted(groups, key=lambda key: groups[key][0])
    columns = {name: column.to_numpy() for name, column in rows.items()}
    subjects = []
    names = _names(keys, has_names)
    if isinstance(spec.data, pd.DataFrame):  # as they are, so that the fits can be joined to it
        names = [columns["given_name"][groups[key][0]] for key in keys] if has_names else [0]
    for key, name in zip(keys, names, strict=True):
        own = {role: column[groups[key]] for role, column in columns.items()}
        is_made = ~own["is_missed"]
        trials, missed = _trials(own, is_made), int(own["is_missed"].sum())
        subjects.append(Subject(name, trials, missed, key[0], own["row"][is_made]))
    return subjects


def _names(keys: list[tuple[str, Label]], has_names: bool) -> list[Any]:
    """A subject's own name, or else its file's, or both: whichever tells them apart."""
    sources, own = zip(*keys, strict=True)
    if has_names and len(set(own)) == len(own):
        return list(own) if len(set(map(type, own))) == 1 else list(map(str, own))
    stems = [Path(source).stem for source in sources]
    files = stems if len(set(stems)) == len(set(sources)) else list(sources)
    if len(set(files)) == len(files):
        return files
    return [f"{file}:{name}" for file, name in zip(files, own, strict=True)]


def _trials(own: dict[Any, np.ndarray], is_made: np.ndarray) -> np.ndarray:
    trials = np.zeros(is_made.sum(), TRIAL)
    trials["action"], trials["reward"] = own["action"][is_made], own["number"][is_made]
    trials["state"] = own["state"][is_made] if "state" in own else 0
    following = own["next_state"][is_made] if "next_state" in own else np.full(len(trials), -1)
    trials["next_state"] = np.where(following < 0, trials["state"], following)

    episodes = own.get("episode", np.zeros(len(is_made)))
    is_last = np.append(episodes[1:] != episodes[:-1], "episode" in own)
    if "terminated" in own and "next_state" in own:
        is_last = np.array([TRUTH.get(str(cell).lower()) is True for cell in own["terminated"]])
    trials["terminated"] = (following < 0) | is_last[is_made]
    episodes = episodes[is_made]
    trials["ends_episode"] = trials["terminated"] | np.append(episodes[1:] != episodes[:-1], True)

    goes_on = ~trials["ends_episode"] & (trials["next_state"] == np.roll(trials["state"], -1))
    trials["next_action"] = np.where(goes_on, np.roll(trials["action"], -1), -1)
    return trials
