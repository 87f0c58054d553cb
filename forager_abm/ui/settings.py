"""The settings on the left, made from the parameters' declarations."""

from functools import partial

from forager_abm.core.contract import needs_of
from forager_abm.params.composing import params_class
from forager_abm.ui import limits, widgets
from forager_abm.ui.choices import Choices, fresh_seed
from forager_abm.ui.offered import brains_for, own_brains
from forager_abm.ui.widgets import Widget
from forager_abm.ui.workspace import Workspace
from forager_abm.usercode.loading import find_brain


def settings_of(page: Workspace) -> dict[str, list[Widget]]:
    """By category. Those that would have no effect on this run are left out."""
    choices, view = page.session.choices, page.session.view
    groups: dict[str, list[Widget]] = {category: [] for category in view.categories}
    groups["Simulation"] += [
        widgets.number("Seed", str(choices.seed), partial(page.choose, "seed")),
        widgets.button("New seed", lambda: page.choose("seed", fresh_seed()), style="quiet"),
    ]
    run = page.session.driver.run
    unused = run.unused_parameters()
    for name in limits.settable(choices.kind):
        if name not in unused:
            category = choices.kind.controls()[name].category
            groups.setdefault(category, []).append(_setting(page, choices, name))
    if run.kept_settings and groups["RL"]:  # a user's class may read any of them at any time
        groups["RL"].append(widgets.text("This brain may not use all of these.", "small"))
    groups["RL"] = groups["RL"] or [widgets.text("This brain learns nothing as it runs.", "small")]
    return {category: group for category, group in groups.items() if group}


def menus_of(page: Workspace) -> list[Widget]:
    """What runs: the map, the brain and the agent."""
    choices = page.session.choices
    agents, world = choices.agents(), choices.world_class
    classes = {name: find_brain(own_brains().get(name, name), world) for name in brains_for(world)}
    brains = [
        name
        for name, brain in classes.items()
        if "checkpoint" not in needs_of(brain) or choices.agents(brain)
    ]
    found = page.session.view.menus(choices.values, page.choose)
    found.append(widgets.menu("Brain", choices.brain, brains, partial(page.choose, "brain")))
    if choices.uses_agent:
        found.append(widgets.menu("Agent", choices.agent, agents, partial(page.choose, "agent")))
        task = params_class(world)
        trained_on = task(**task.from_checkpoint(choices.params.checkpoint.settings["params"]))
        if new := choices.params.new_to(trained_on):
            labels = ", ".join(limits.label_of(choices.kind, name) for name in new)
            found.append(widgets.text(f"It was trained with another {labels}.", "small"))
    return found


def _setting(page: Workspace, choices: Choices, name: str) -> Widget:
    kind, value, choose = choices.kind, choices.value(name), partial(page.choose, name)
    control = kind.controls()[name]
    label, hint = control.label, kind.model_fields[name].description or ""
    if slider := limits.slider_of(kind, name):
        least, most, step = slider
        if value is None:  # an optional number that is not set has an empty box
            value, reach = "", slider
        else:
            reach = min(least, value), max(most, value), step
        eager = bool(control.live and control.slider) and not isinstance(value, int)
        look = {"range": reach, "eager": eager, "hint": hint}
        return widgets.number(label, value, lambda typed: choose(limits.as_typed(typed)), **look)
    if options := limits.options_of(kind, name):
        return widgets.menu(label, str(value), options, choose, hint=hint)
    return widgets.toggle(label, value, choose, hint=hint)
