"""Every link in the docs, and every brain in every world, opens a page that runs."""

import re
from urllib.parse import parse_qsl

from playwright.sync_api import expect

from tests.helpers import ROOT, wait_until

PAGES = [page.read_text("utf-8") for page in (ROOT / "docs").rglob("*.md")]
LINKS = sorted(set(re.findall(r"localhost:8765/\?(.*?)\)", "\n".join(PAGES))))


def check_that_it_runs(app):
    app.reads("Episode", 0)
    app.reads("Step", 0)
    before = app.picture()
    app.press("Step")
    app.reads("Step", 1)
    app.press("One episode")
    app.reads("Episode", 1)
    wait_until(lambda: app.picture() != before or app.press("Step"), 30)
    expect(app.part("notice")).to_be_hidden()


def test_every_link_in_the_docs(visit):
    app = visit()
    assert len(LINKS) > 5
    for link in LINKS:
        app.follow(link)
        assert dict(parse_qsl(link)).keys() <= dict(parse_qsl(app.page.url.split("?")[1])).keys()
        check_that_it_runs(app)


def test_every_brain_in_every_world(visit):
    app = visit()
    for world in app.part("worlds").get_by_role("button").all_inner_texts():
        app.press(world)
        expect(app.button(world)).to_have_attribute("aria-current", "true")
        app.type("Max steps per episode value", "50")
        for brain in app.control("Brain").get_by_role("option").all_text_contents():
            app.pick("Brain", brain)
            check_that_it_runs(app)


def test_a_scripts_error_shows_on_the_page(visit):
    app = visit()
    app.page.evaluate("document.createElement = null")
    app.tab("Overlays")
    app.says("The page has a fault: TypeError", "notice")
    assert app.faults
    app.page.close()
    app.faults.clear()
