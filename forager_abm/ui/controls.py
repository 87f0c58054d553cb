"""The parameters by category, as Solara controls made from their declarations."""

from typing import Any, Literal, get_args, get_origin

import reacton.ipyvuetify as v
import solara

from forager_abm.maps import BUILT_IN
from forager_abm.params import RunParams
from forager_abm.params.runs import TABULAR_BRAINS
from forager_abm.ui.choices import Choices, brain_names
from forager_abm.ui.session import Session

CATEGORIES = {"grid": ("RL", "Simulation", "World"), "patches": ("World", "Simulation", "RL")}
DECAY_ONLY = ("alpha", "epsilon", "epsilon_min", "epsilon_decay")
EDITED = "your own"


def matters(name: str, params: RunParams) -> bool:
    """Whether a parameter has any effect on this run. The page leaves out those that have none."""
    learns = any(kind in TABULAR_BRAINS or isinstance(kind, type) for kind in params.brain)
    if params.controls()[name].category == "RL" and not learns:
        return name == "gamma" and "optimal" in params.brain
    if name in DECAY_ONLY or name.startswith("phase"):
        return (params.schedule == "decay") == (name in DECAY_ONLY)
    if name == "planning_steps":
        return "dyna-q" in params.brain
    return params.foragers > 1 if name == "shared_brain" else True


@solara.component
def Controls(session: Session) -> None:
    _, refresh = solara.use_state(0)

    def follow() -> Any:
        def listener() -> None:
            refresh(session.scene_number)

        session.on_change.add(listener)
        return lambda: session.on_change.discard(listener)

    solara.use_effect(follow, [session])
    params, world = session.model.params, session.choices.world
    opened, set_opened = solara.use_state([0] if world == "grid" else [0, 1])
    with v.ExpansionPanels(
        v_model=opened, on_v_model=set_opened, multiple=True, accordion=True, flat=True
    ):
        for category in CATEGORIES[world]:
            with v.ExpansionPanel():
                v.ExpansionPanelHeader(children=[category])
                with v.ExpansionPanelContent():
                    if category == "Simulation":
                        _run_controls(session)
                    shown = [
                        name
                        for name, control in params.controls().items()
                        if control.category == category
                        and name != "brain"
                        and matters(name, params)
                    ]
                    for name in shown:
                        Setting(session, name, getattr(params, name)).key(name)
                    if not shown:
                        solara.Text("This brain learns nothing while it runs.")


def _run_controls(session: Session) -> None:
    choices = session.choices
    if choices.world == "grid":
        name = EDITED if choices.layout else choices.values.get("map", "gama")
        Menu(session, "map", "Map", name, tuple(BUILT_IN))
    brain = choices.values.get("brain") or session.model.run.brain_name(0)
    Menu(session, "brain", "Brain", brain, tuple(brain_names(choices.world)))
    Seed(session, choices.seed)


@solara.component
def Seed(session: Session, seed: int) -> None:
    with solara.Row(classes=["fg-seed"]):
        solara.InputInt("Seed", seed, on_value=lambda value: session.choose("seed", value))
        solara.Button("New seed", lambda: session.choose("seed", Choices().seed), text=True)


@solara.component
def Menu(session: Session, name: str, label: str, value: str, options: tuple[str, ...]) -> None:
    def choose(chosen: str) -> None:
        if chosen != value:
            session.choose(name, chosen)

    items = list(dict.fromkeys([*options, value]))
    v.Select(
        label=label, v_model=value, on_v_model=choose, items=items, dense=True, hide_details=True
    )


@solara.component
def Setting(session: Session, name: str, value: Any) -> None:
    kind = type(session.model.params)
    control, declared = kind.controls()[name], kind.model_fields[name]

    def choose(chosen: Any) -> None:
        if chosen != value:
            session.choose(name, chosen)

    if get_origin(declared.annotation) is Literal:
        Menu(session, name, control.label, value, get_args(declared.annotation))
    elif not control.slider:
        v.Switch(
            label=control.label, v_model=value, on_v_model=choose, dense=True, hide_details=True
        )
    else:
        least, most, step = control.slider
        with v.Html(tag="div", class_="fg-setting", attributes={"title": declared.description}):
            v.Html(tag="span", children=[control.label])
            v.Html(tag="b", children=[f"{value:g}"])
            v.Slider(
                v_model=value,
                on_v_model=choose,
                min=min(least, value),
                max=max(most, value),
                step=step
                if round(value / step, 6) % 1 == 0
                else 10 ** -len(f"{value:g}".partition(".")[2]),
                dense=True,
                hide_details=True,
                attributes={"aria-label": control.label},
            )
