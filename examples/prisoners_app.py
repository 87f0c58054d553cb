"""The learning prisoners under Mesa's own SolaraViz, which needs altair.

solara run examples/prisoners_app.py
"""

from mesa.visualization import Slider, SolaraViz, SpaceRenderer, make_plot_component
from mesa.visualization.components import AgentPortrayalStyle
from prisoners import Prison


def portray(prisoner):
    color = "tab:blue" if prisoner.is_cooperating else "tab:red"
    return AgentPortrayalStyle(color=color, marker="s", size=120)


model = Prison(sympathy=0.1, rng=0)
page = SolaraViz(
    model,
    SpaceRenderer(model, backend="matplotlib").setup_agents(portray).render(),
    components=[make_plot_component("Cooperating_Agents")],
    model_params={"sympathy": Slider("Sympathy", 0.1, 0, 1, 0.1), "rng": 0},
    render_interval=25,
    name="Prisoners that learn",
)
