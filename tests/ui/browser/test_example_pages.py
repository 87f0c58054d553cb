"""The sheep under Mesa's own page."""

import re

from playwright.sync_api import expect

from benchmarks.serving import CLASS_HOST, serve
from tests.helpers import ROOT
from tests.ui.browser.visitor import PATIENCE_MS

# The example, with less training, and with the model's own numbers in its sidebar.
PAGE = """
import mesa.visualization.solara_viz as viz, solara, wolf_sheep
train = wolf_sheep.train
wolf_sheep.train = lambda learner, decisions: train(learner, 1)
import wolf_sheep_app as example
before = example.learner.history.decisions.sum()

@solara.component
def ShowSteps(model):
    viz.update_counter.get()
    is_own = model.learner is not example.learner
    is_untouched = example.learner.history.decisions.sum() == before
    wolves = "some" if model.count(wolf_sheep.Wolf) else "no"
    solara.Text(f"{model.steps} steps, {wolves} wolves, own learner {is_own and is_untouched}")

viz.ShowSteps, Page = ShowSteps, example.Page
"""


def press(page, button, outcome):
    page.get_by_role("button", name=button).click()
    expect(page.get_by_text(re.compile(f"^{outcome}, own learner True"))).to_be_attached()


def test_each_visitor_has_their_own_sheep_and_may_do_without_wolves(laptop, tmp_path):
    (tmp_path / "sheep.py").write_text(PAGE)
    command = "solara", "run", str(tmp_path / "sheep.py"), "--production", "--no-check-version"
    settings = {
        "PYTHONPATH": f"{ROOT}:{ROOT / 'examples'}",
        "SOLARA_TELEMETRY_MIXPANEL_ENABLE": "0",
    }
    with (
        serve(*command, "--host=127.0.0.1", **settings) as server,
        laptop.new_page() as one,
        laptop.new_page() as other,
    ):
        for page in (one, other):
            page.set_default_timeout(PATIENCE_MS)
            page.goto(f"http://{CLASS_HOST}:{server.port}")
            press(page, "Step", "1 steps, some wolves")
        one.get_by_role("slider").last.press("Home")
        press(one, "Reset", "0 steps, no wolves")
        press(one, "Step", "1 steps, no wolves")
        press(other, "Step", "2 steps, some wolves")
        press(one, "▶", r"([3-9]|\d\d+) steps, no wolves")
        one.get_by_role("button", name="❚❚").click()
        press(one, "Reset", "0 steps, no wolves")
