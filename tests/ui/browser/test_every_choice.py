"""Every link in the docs, and every brain in every world, opens a page that runs."""

import re
from urllib.parse import parse_qsl

from playwright.sync_api import expect

from forager_abm import names
from forager_abm.usercode.loading import brain_names, find_world
from tests.helpers import ROOT, wait_until

PAGES = [page.read_text("utf-8") for page in (ROOT / "docs").rglob("*.md")]
LINKS = sorted(set(re.findall(r"localhost:8765/\?(.*?)\)", "\n".join(PAGES))))

# Within the page, as that is several times quicker. It gives any notice that stops it.
TRY_BRAIN = """async brain => {
    const find = (key, name) => document.querySelector(`[${key}="${name}"]`);
    const notice = () => find("data-is", "notice-text").textContent;
    const until = async condition => {
        for (const end = Date.now() + 120000; !condition() && !notice(); ) {
            if (Date.now() > end) throw Error("the monitors do not move");
            await new Promise(resolve => setTimeout(resolve, 10));
        }
    };
    const reads = (name, value) => until(() => find("aria-label", name).textContent === value);
    const menu = find("aria-label", "Brain");
    menu.value = brain;
    if (!menu.value) return "it is not in the menu";
    menu.dispatchEvent(new Event("change"));
    await reads("Episode", "0");
    find("data-is", "step").click();
    await reads("Step", "1");
    find("data-is", "episode").click();
    await reads("Episode", "1");
    await new Promise(requestAnimationFrame);
    const board = find("data-is", "board");
    const [x, y] = [board.width / 2, board.height / 2];
    const pixels = board.getContext("2d").getImageData(x - 20, y - 20, 40, 40).data;
    return notice() || (pixels.some(Boolean) ? "" : "the picture is blank");
}"""


def check_that_it_runs(app):
    app.reads("Episode", 0)
    app.reads("Step", 0)
    before = app.picture()
    app.press("Step")
    app.reads("Step", 1)
    app.press("One episode")
    app.reads("Episode", 1)
    wait_until(lambda: app.picture() != before or app.press("Step"))
    expect(app.part("notice")).to_be_hidden()


def test_every_link_in_the_docs(visit):
    app = visit()
    assert len(LINKS) > 5
    for link in LINKS:
        app.follow(link)
        assert dict(parse_qsl(link)).keys() <= dict(parse_qsl(app.page.url.split("?")[1])).keys()
        check_that_it_runs(app)


def test_every_brain_in_every_world(visit):
    app, tried = visit(), 0
    for world in names.WORLDS:
        app.press(world.title())
        expect(app.button(world.title())).to_have_attribute("aria-current", "true")
        app.type("Max steps per episode value", "50")
        for brain in brain_names(find_world(world)):
            assert app.page.evaluate(TRY_BRAIN, brain) == "", (world, brain)
            tried += 1
    assert tried > 30


def test_a_scripts_error_shows_on_the_page(visit):
    app = visit()
    app.page.evaluate("document.createElement = null")
    app.tab("Overlays")
    app.says("The page has a fault: TypeError", "notice")
    assert app.faults
    app.page.evaluate("delete document.createElement")
    app.faults.clear()
