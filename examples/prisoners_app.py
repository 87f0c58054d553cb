"""The learning prisoners under Mesa's own SolaraViz, which needs altair.

solara run examples/prisoners_app.py
"""

import solara
from mesa.visualization import Slider, SolaraViz, SpaceRenderer, make_plot_component
from mesa.visualization.components import AgentPortrayalStyle
from prisoners import Prison


def portray(prisoner):
    color = "tab:blue" if prisoner.is_cooperating else "tab:red"
    return AgentPortrayalStyle(color=color, marker="s", size=120)


@solara.component
def Page():
    """Made for each visitor, so that each has a model of their own."""
    model = solara.use_memo(lambda: Prison(sympathy=0.1, rng=0), [])
    renderer = solara.use_memo(lambda: SpaceRenderer(model).setup_agents(portray).render(), [])
    SolaraViz(
        model,
        renderer,
        components=[make_plot_component("Cooperating_Agents")],
        model_params={"sympathy": Slider("Sympathy", 0.1, 0, 1, 0.1), "rng": 0},
        render_interval=25,
        name="Prisoners that learn",
    )
