import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.serving import CHROMIUM, CLASS_HOST, chromium, serve
from tests.helpers import OWN_BRAIN, ROOT
from tests.ui.browser.visitor import PATIENCE_MS, Visitor

SCREEN = {"width": 1366, "height": 768}
BETWEEN_TESTS = "world=Tug"  # another world has a speed and settings of its own
UNDER_AN_ALIAS = """{
    const send = fetch;
    window.fetch = (url, options) => {
        if (!window.alias || !String(url).endsWith("/ask")) return send(url, options);
        const body = JSON.stringify({ ...JSON.parse(options.body), visit: alias });
        return send(url, { ...options, body });
    };
}"""
START_AFRESH = """() => {
    window.alias = String(Math.random());
    sessionStorage.clear();
    document.activeElement.blur();
}"""

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("the browser tests need chromium on PATH")
    with sync_playwright() as playwright, chromium(playwright) as browser:
        yield browser


@pytest.fixture(scope="package")
def draft(tmp_path_factory):
    """The file of a brain that the server offers, for a test to edit."""
    file = tmp_path_factory.mktemp("own") / "draft.py"
    file.write_text("class Draft:\n    def act(self, observation):\n        return 1\n")
    return file


@pytest.fixture(scope="package")
def server(draft):
    command = "solara", "run", "app.py", "--production", "--no-check-version", "--host=127.0.0.1"
    own = ROOT / "tests/ui/app_worlds.py"
    worlds = f"grid,{own}:Corridor,{own}:Tug"
    brains = f"{OWN_BRAIN},{draft}:Draft"
    with serve(*command, FORAGER_BRAINS=brains, FORAGER_WORLDS=worlds) as server:
        yield server


@pytest.fixture(scope="package")
def laptop(browser):
    """Its tabs share one cache, so that Solara's scripts are fetched once."""
    return browser.new_context(viewport=SCREEN)


@pytest.fixture
def new_tab(browser, laptop, server):
    """Opens a tab. A script's error, or a request to another host, fails the test."""
    visitors = []

    def open_page(query="seed=0", port=server.port, **screen):
        context = browser.new_context(**screen) if screen else laptop
        visitors.append(Visitor(context.new_page(), f"http://{CLASS_HOST}:{port}/?{query}"))
        return visitors[-1]

    yield open_page
    for visitor in visitors:
        visitor.page.close()
        assert not visitor.faults


@pytest.fixture(scope="package")
def shared_tab(laptop, server):
    page = laptop.new_page()
    page.add_init_script(UNDER_AN_ALIAS)
    return Visitor(page, f"http://{CLASS_HOST}:{server.port}/?{BETWEEN_TESTS}")


@pytest.fixture
def visit(shared_tab):
    """The same, for a fraction of the work: one tab, which the server takes for a new visitor."""
    app = shared_tab
    app.page.evaluate(START_AFRESH)
    yield lambda query="seed=0": app.follow(query) or app
    app.page.set_viewport_size(SCREEN)
    app.follow(BETWEEN_TESTS)
    faults, app.faults = app.faults, []
    assert not faults
