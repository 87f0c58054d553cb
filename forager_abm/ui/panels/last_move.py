"""The last step, in words and numbers.

A brain explains its own update with `explain(transition)`, which gives a formula and then the
same with numbers. One that keeps `old_value`, `next_value` and `new_value` gets Bellman's.
"""

from typing import Any

from forager_abm.brains.explaining import bellman_lines
from forager_abm.core.contract import Transition
from forager_abm.ui import widgets
from forager_abm.ui.charts import number
from forager_abm.ui.driving import Driver
from forager_abm.ui.panels.panel import Panel, Rows
from forager_abm.ui.view import View


class LastMove(Panel):
    title = "Last move"
    _explained: tuple[Any, list[str]] = (None, [])

    def rows(self) -> Rows:
        styles: Any = ("strong", "soft", "", "", "")
        return [[widgets.text(*pair)] for pair in zip(self._lines(), styles, strict=False)]

    def before_change(self) -> None:
        self._lines()  # while the brain still has the α and γ that it used

    def _lines(self) -> list[str]:
        session = self.session
        moment = session.driver, session.steps, session.view.watched, session.driver.is_testing
        if self._explained[0] != moment:
            self._explained = moment, explain(session.view)
        return self._explained[1]


def explain(view: View) -> list[str]:
    driver = view.driver
    if driver.is_testing and driver.is_over:
        return _test_result(driver)
    # A brain that several share remembers only the last of their updates.
    brain, foragers = driver.brain(view.watched), range(driver.params.foragers)
    sharing = hasattr(brain, "learn") and not driver.is_testing
    theirs = [one for one in foragers if driver.brain(one) is brain] if sharing else [view.watched]
    transition = next(filter(None, map(driver.transition, reversed(theirs))), None)
    if not transition:
        return [_between_moves(view)]

    who = f"Forager {transition.forager} " if len(foragers) > 1 else ""
    move = f"{view.move_in_words(transition)}, reward {number(transition.reward)}"
    if driver.is_testing:
        return [f"Test: {who.lower()}chose {move}", "A test neither explores nor learns."]
    if not hasattr(brain, "explored"):
        return [f"{who or 'It '}chose {move}", *_update(brain, transition, driver)]
    how = "Explored" if brain.explored else "Exploited"
    return [f"{who}{how.lower() if who else how}: {move}", *_update(brain, transition, driver)]


def _update(brain: Any, transition: Transition, driver: Driver) -> list[str]:
    if hasattr(brain, "explain"):
        with driver.run.guard:
            return list(map(str, brain.explain(transition)))
    return bellman_lines(brain, transition) if hasattr(brain, "new_value") else []


def _test_result(driver: Driver) -> list[str]:
    count, rewards = driver.moves.max(), driver.rewards
    steps = "1 step" if count == 1 else f"{count} steps"
    if len(rewards) == 1:
        return [f"The test took {steps} and earned {number(rewards[0])}."]
    each = ", ".join(map(number, rewards))
    mean = number(rewards.mean())
    return [f"The test took {steps} and earned {mean} on average.", f"By forager: {each}."]


def _between_moves(view: View) -> str:
    if view.driver.is_testing and not view.driver.clock:
        if not view.driver.learns:
            return "The run is over. Play runs one more episode, which is not recorded."
        return "Training is over. Play runs a test, with no exploring."
    if view.driver.model.steps and view.driver.params.foragers > 1:
        return f"Forager {view.watched} has finished, and waits for the others."
    return "Press Step to follow one move, or Play."
