"""The learning sheep under Mesa's own SolaraViz, which needs altair. They train first.

solara run examples/wolf_sheep_app.py
"""

import copy

import solara
from mesa.examples.advanced.wolf_sheep.agents import GrassPatch, Sheep, Wolf
from mesa.visualization import Slider, SolaraViz, SpaceRenderer, make_plot_component
from mesa.visualization.components import AgentPortrayalStyle
from wolf_sheep import LearningSheep, Pasture, new_learner, train

COLORS = {Wolf: "tab:red", Sheep: "tab:gray", LearningSheep: "tab:blue"}


def portray(agent):
    if isinstance(agent, GrassPatch):
        color = "yellowgreen" if agent.fully_grown else "wheat"
        return AgentPortrayalStyle(color=color, marker="s", size=150, zorder=1)
    return AgentPortrayalStyle(color=COLORS[type(agent)], size=50, zorder=2)


learner = train(new_learner(rng=0), decisions=60_000)
learner.learning = False


class TrainedPasture(Pasture):
    def __init__(self, scenario=None):
        super().__init__(scenario, copy.deepcopy(learner))  # each model has a copy of its own
        self.learner.reseed(self.rng)


@solara.component
def Page():
    """Made for each visitor, so that each has a model of their own."""
    model = solara.use_memo(TrainedPasture, [])
    renderer = solara.use_memo(lambda: SpaceRenderer(model).setup_agents(portray).render(), [])
    lines = dict(zip(["Wolves", "Sheep", "Learners"], COLORS.values(), strict=True))
    SolaraViz(
        model,
        renderer,
        components=[make_plot_component(lines)],
        model_params={
            "learning_share": Slider("Share of the sheep that learnt", 0.5, 0, 1, 0.05),
            "initial_wolves": Slider("Wolves", 10, 0, 50),
        },
        name="Sheep that learn",
    )
