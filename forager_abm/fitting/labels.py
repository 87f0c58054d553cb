"""Numbers the actions and the states of the data, and refuses a label that is likely a slip."""

from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import pandas as pd

from forager_abm.csv_table import NO_NUMBER
from forager_abm.fitting.sources import Label, each_distinct, label_of
from forager_abm.names import did_you_mean

LABELS_SHOWN = 12
RARER = 20  # than a label much like it, and an action is taken for a slip


def gaps_besides(listed: list[Any] | None) -> set[Label]:
    """A word such as NA or None marks a gap, unless it is listed as a label."""
    return set[Label](NO_NUMBER) - set(map(label_of, listed or ()))


def refuse(rows: pd.DataFrame, is_wrong: Any, role: str, problem: str) -> None:
    if is_wrong.any():
        row = rows[is_wrong].iloc[0]
        cell = "is empty" if row[role] == "" else f"{row[role]!r:.60} {problem}"
        raise ValueError(f"{row['source']}, row {row['row']}: the {role} {cell}")


def numbered_actions(made: pd.DataFrame, listed: list[Any] | None) -> tuple[list[Label], Any]:
    """A label that is not listed as it stands may still differ only in its letter case."""
    actions = _actions_in(made) if listed is None else _distinct(listed, "actions")
    if len(actions) < 2:
        raise ValueError(f"the only action is {actions[0]!r}: list them all in actions")
    numbers = {str(one).lower(): n for n, one in enumerate(actions)}
    numbers |= {str(one): n for n, one in enumerate(actions)}
    found = each_distinct(
        made["action"], lambda one: numbers.get(str(one), numbers.get(str(one).lower(), -1)), int
    )
    if (found < 0).any():
        hint = did_you_mean(str(made["action"][found < 0].iloc[0]), map(str, actions))
        problem = f"is none of {_shown(actions)}{hint}. If it means no action, list it in missed"
        refuse(made, found < 0, "action", problem)
    return actions, found


def _actions_in(made: pd.DataFrame) -> list[Label]:
    """Sorted. One that looks out of place would count as an action, so it is refused."""
    counts, spellings = Counter[Label](), dict[str, Label]()
    seen: Any = made["action"].value_counts()
    for action, count in seen.items():
        counts[spellings.setdefault(str(action).lower(), action)] += count
    usual, slips = counts.most_common(LABELS_SHOWN), _slips(counts)
    for action, count in counts.items():
        problem = f"is unlike {usual[0][0]!r}" * (type(action) is not type(usual[0][0]))
        if isinstance(action, str):
            common = [str(one) for one, its in usual if its >= RARER * count]
            alike = get_close_matches(action, common, 1, 0.75)
            for meant in filter(
                None, [*alike, *(one for one in common if one in action), slips.get(action)]
            ):
                problem = problem or f"may be a slip for {meant!r}"
            problem = problem or "holds a control character" * (min(action) < " ")
        if problem:
            cure = "Correct it, list it in missed, or list all the actions in actions"
            refuse(made, made["action"] == action, "action", f"{problem}. {cure}")
    return _sorted(counts)


def _slips(labels: Iterable[Label]) -> dict[str, str]:
    """Each word that is an earlier or a plainer one, but for its case or some stray marks."""
    words = [label for label in labels if isinstance(label, str)]
    plain = {word.lower(): word for word in reversed(words) if word.isalnum()}
    meant = {word: plain.get("".join(filter(str.isalnum, word.lower())), word) for word in words}
    return {word: other for word, other in meant.items() if other != word}


def number_states(rows: pd.DataFrame, made: pd.DataFrame, listed: list[Any] | None) -> list[Label]:
    """Put numbers in place of the labels, and -1 where there is no next state."""
    roles, gaps = [role for role in ("state", "next_state") if role in rows], gaps_besides(listed)
    if listed is not None and not roles:
        raise ValueError("states would have no effect, as the data have no column for state")
    found = {state: role for role in roles for state in made[role].unique() if state not in gaps}
    for slip, meant in _slips(found).items() if listed is None else ():
        problem = f"may be a slip for {meant!r}. Correct it, or list all the states in states"
        refuse(made, made[found[slip]] == slip, found[slip], problem)
    states = (_sorted(found) or [0]) if listed is None else _distinct(listed, "states")
    numbers = {state: number for number, state in enumerate(states)}
    for role in roles:
        refuse(made, ~made[role].isin({*states, *gaps}), role, f"is none of {_shown(states)}")
        rows[role] = each_distinct(rows[role], lambda state: numbers.get(state, -1), int)
    return states


def _distinct(listed: list[Any], name: str) -> list[Label]:
    labels = list(map(label_of, listed))
    if not labels or len(set(labels)) < len(labels):
        raise ValueError(f"{name} must list each label once")
    return labels


def _sorted(labels: Iterable[Label]) -> list[Label]:
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


def _shown(labels: list[Label]) -> str:
    return ", ".join(map(str, labels[:LABELS_SHOWN])) + ", ..." * (len(labels) > LABELS_SHOWN)
