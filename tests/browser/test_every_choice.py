"""Every link in the docs, and every brain in every world, opens a page that runs."""

import re

import pytest
from playwright.sync_api import expect

from forager_abm.core.params import WORLDS
from tests.helpers import ROOT

PAGES = [page.read_text("utf-8") for page in (ROOT / "docs").rglob("*.md")]
LINKS = sorted(set(re.findall(r"localhost:8765/\?(.*?)\)", "\n".join(PAGES))))


def runs(app):
    before = app.picture()
    for episode in "12":
        app.press("One episode")
        expect(app.monitor("Episode")).to_have_text(episode)
    app.press("Step")
    expect(app.part("notice")).not_to_contain_text("fault")
    return before != app.page.evaluate("document.createElement('canvas').toDataURL()")


@pytest.mark.parametrize("link", LINKS)
def test_links(visit, link):
    assert runs(visit(link))


@pytest.mark.parametrize("world", WORLDS)
def test_brains(visit, world):
    for brain in WORLDS[world].built_in_brains:
        assert runs(visit(f"world={world}&brain={brain}&seed=0"))
