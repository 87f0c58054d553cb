"""Words and numbers for a brain's `explain`: a formula, the same with numbers, and a remark."""

import math
from typing import Any

from forager_abm.core.contract import Transition


def term(value: float) -> str:
    return f"({number(value)})" if value < 0 else number(value)


def number(value: float) -> str:
    return f"{round(float(value), 3) + 0.0:.10g}"


def bellman_lines(
    brain: Any, transition: Transition, remark: str = "", table: str = "Q", ahead_to: str = ""
) -> list[str]:
    """From the brain's `old_value`, `next_value` and `new_value`.

    There are none for a subclass that has made some other update than this one.
    """
    target = transition.reward + brain.gamma * brain.next_value
    expected = brain.old_value + brain.alpha * (target - brain.old_value)
    if not math.isclose(brain.new_value, expected, abs_tol=1e-9):
        return []
    old, ahead, reward = map(term, (brain.old_value, brain.next_value, transition.reward))
    ending = "Nothing follows a true ending, so what lies ahead is 0." * transition.terminated
    value = f"{table}(s,a)"
    lines = [
        f"{value} ← {value} + α [r + γ {ahead_to or brain.looks_ahead_to} − {value}]",
        f"{number(brain.new_value)} ← {old} + {brain.alpha:g} × "
        f"[{reward} + {brain.gamma:g} × {ahead} − {old}]",
        remark or ending,
    ]
    return list(filter(None, lines))
