"""The last step on the grid, in words and numbers."""

from forager_abm.brains.tabular import TabularBrain
from forager_abm.models.base import ForagerModel
from forager_abm.ui.session import number
from forager_abm.worlds.grid import ACTION_NAMES


def explain_step(model: ForagerModel, forager: int) -> list[str]:
    """What happened, then the Bellman update in symbols and with this step's numbers."""
    run = model.run
    body, brain = run.world.bodies[forager], run.brains[forager]
    if not body.acted:
        return [_between_steps(model)]
    y, x = divmod(body.last_state, model.params.map.width)
    who = f"Forager {forager} " if len(run.brains) > 1 else ""
    move = f"{ACTION_NAMES[body.action]} from ({x}, {y}), reward {number(body.reward)}"
    if run.finished:
        return [f"Test: {who}chose {move}", "A test neither explores nor learns."]
    if not isinstance(brain, TabularBrain):
        return [f"{who or 'It '}chose {move}"]

    mind = brain.minds[forager]
    old, future, reward = (_term(value) for value in (mind.old_value, mind.next_value, body.reward))
    ahead = "Q(s′,a′)" if brain.on_policy else "max Q(s′,·)"
    return [
        f"{who}{'Explored' if mind.explored else 'Exploited'}: {move}",
        f"Q(s,a) ← Q(s,a) + α [r + γ {ahead} − Q(s,a)]",
        f"{number(mind.new_value, 3)} ← {old} + {mind.alpha:g} × "
        f"[{reward} + {mind.gamma:g} × {future} − {old}]",
    ]


def _between_steps(model: ForagerModel) -> str:
    if model.run.finished and model.tests:
        row = model.tests[-1][0]
        return f"The test took {row['steps']} steps and earned {number(row['reward'])}."
    if model.run.finished:
        return "Training is over. Play runs one slow, greedy test episode."
    if model.run.cycles:
        return "This forager has eaten, and waits for the others."
    return "Press Step to follow one move, or Play."


def _term(value: float) -> str:
    return f"({number(value, 3)})" if value < 0 else number(value, 3)
