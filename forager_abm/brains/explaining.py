"""Words and numbers for a brain's `explain`: a formula, the same with numbers, and a remark."""

from typing import Any

from forager_abm.core.contract import Transition


def term(value: float) -> str:
    return f"({number(value)})" if value < 0 else number(value)


def number(value: float) -> str:
    return f"{round(float(value), 3) + 0.0:.10g}"


def bellman_lines(
    brain: Any, transition: Transition, remark: str = "", table: str = "Q", ahead_to: str = ""
) -> list[str]:
    """From the brain's `old_value`, `next_value` and `new_value`."""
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
