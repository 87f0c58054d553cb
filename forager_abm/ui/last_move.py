"""The last move in words and numbers. A brain tells of its own update, with `explain`."""

from forager_abm.core.contract import Transition
from forager_abm.ui.charts import number
from forager_abm.ui.driving import Driver
from forager_abm.ui.view import View


def last_move(view: View, forager: int) -> list[str]:
    driver = view.driver
    if driver.is_testing and driver.is_over:
        return _test_result(driver)
    # A brain that several share remembers only the last of their updates.
    brain, foragers = driver.brain(forager), range(driver.params.foragers)
    sharing = hasattr(brain, "learn") and not driver.is_testing
    theirs = [one for one in foragers if driver.brain(one) is brain] if sharing else [forager]
    transition = next(filter(None, map(driver.transition, reversed(theirs))), None)
    if not transition:
        return [_between_moves(driver, forager)]

    who = f"Forager {transition.forager} " if len(foragers) > 1 else ""
    move = f"{view.move_in_words(transition)}, reward {number(transition.reward)}"
    if driver.is_testing:
        return [f"Test: {who.lower()}chose {move}", "A test neither explores nor learns."]
    if not hasattr(brain, "explored"):
        return [f"{who or 'It '}chose {move}", *_update(transition, driver)]
    how = "Explored" if brain.explored else "Exploited"
    return [f"{who}{how.lower() if who else how}: {move}", *_update(transition, driver)]


def _update(transition: Transition, driver: Driver) -> list[str]:
    brain = driver.brain(transition.forager)
    explain = getattr(brain, "explain", None)
    if driver.is_over and not transition.terminated:
        explain = getattr(brain, "explain_cut_off", explain)
    with driver.run.guard:
        return list(map(str, explain(transition))) if explain else []


def _test_result(driver: Driver) -> list[str]:
    count, rewards = driver.moves.max(), driver.rewards
    steps = "1 step" if count == 1 else f"{count} steps"
    if len(rewards) == 1:
        return [f"The test took {steps} and earned {number(rewards[0])}."]
    each = ", ".join(map(number, rewards))
    mean = number(rewards.mean())
    return [f"The test took {steps} and earned {mean} on average.", f"By forager: {each}."]


def _between_moves(driver: Driver, forager: int) -> str:
    if driver.is_testing and not driver.clock:
        if not driver.learns:
            return "The run is over. Play runs one more episode, which is not recorded."
        return "Training is over. Play runs a test, with no exploring."
    if driver.terminated[forager]:
        return f"Forager {forager} has finished, and waits for the others."
    return "Press Step to follow one move, or Play."
