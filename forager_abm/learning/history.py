"""A learner's record: a row for each episode or, with none, for each stretch of decisions."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

FIRST_STRETCH, MOST_STRETCHES = 100, 1000
COLUMNS = {"decisions": int, "reward": float, "endings": int, "epsilon": float, "learning": bool}
SUMMED = 3  # the first columns, which add up when rows are joined


class LearnerHistory:
    def __init__(self) -> None:
        self.rows: list[tuple[Any, ...]] = []
        self.decisions, self.reward, self.endings = 0, 0.0, 0  # in the row that is under way
        self.stretch = FIRST_STRETCH  # decisions in a row, or -1 once there are episodes

    def close_stretch(self, epsilon: float, learning: bool) -> None:
        """Stretches double in length, so that an endless model fills no memory."""
        self._close(epsilon, learning)
        if len(self.rows) == MOST_STRETCHES:
            self.rows = [_joined(self.rows[at : at + 2]) for at in range(0, MOST_STRETCHES, 2)]
            self.stretch *= 2

    def close_episode(self, epsilon: float, learning: bool) -> None:
        self._close(epsilon, learning)
        if self.stretch > 0:  # so all that went before was the first episode
            self.rows, self.stretch = [_joined(self.rows)], -1

    def _close(self, epsilon: float, learning: bool) -> None:
        self.rows.append((self.decisions, self.reward, self.endings, epsilon, learning))
        self.decisions, self.reward, self.endings = 0, 0.0, 0

    def frame(self, epsilon: float, learning: bool, more_endings: int) -> pd.DataFrame:
        """`more_endings` are those of removed agents that the learner has yet to count."""
        import pandas as pd

        rows = self.rows
        if self.stretch > 0 and self.decisions:
            rows = [
                *rows,
                (self.decisions, self.reward, self.endings + more_endings, epsilon, learning),
            ]
        frame = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
        frame.insert(0, "episode", 1 if self.stretch > 0 else frame.index + 1)
        frame.insert(1, "total_decisions", frame.decisions.cumsum())
        frame.insert(4, "reward_per_decision", frame.reward / frame.decisions)
        return frame.drop(columns="epsilon") if epsilon != epsilon else frame


def _joined(rows: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    sums = [sum(row[column] for row in rows) for column in range(SUMMED)]
    return *sums, *rows[-1][SUMMED:]
