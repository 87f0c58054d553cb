"""A user edits a brain while its page is open."""

from playwright.sync_api import expect

# Two pieces, each until the test makes a file. The gap between them is as real compiles have.
SLOW = """import time
from pathlib import Path
from forager_abm.jit.compiling import compiling

def wait_for(name):
    while not Path(__file__).with_name(name).exists():
        time.sleep(0.02)

class Draft:
    def act(self, observation):
        with compiling():
            wait_for("first")
        wait_for("second")
        return 1
"""


def test_an_edit_a_fault_and_a_compile_show_without_a_click(visit, draft):
    app, good = visit("seed=0&brain=Draft&layout=S..F"), draft.read_text()
    app.press("One episode")
    app.reads("Last Episode Reward", 98)
    draft.write_text(good.replace("return 1", "return 1 +"))
    app.says("draft.py, line 3", "notice")
    draft.write_text(SLOW)
    app.says("draft.py:Draft changed, so a new run has begun.", "notice")
    app.reads("Episode", 0)

    app.press("Step")
    app.says("Compiling", "connection")
    draft.with_name("first").touch()
    for _ in range(2):
        with app.page.expect_response("**/ask") as answer:
            pass
        assert "Compiling" in answer.value.json()["waiting"]
    draft.with_name("second").touch()
    app.reads("Step", 1)
    expect(app.part("connection")).to_be_hidden()
