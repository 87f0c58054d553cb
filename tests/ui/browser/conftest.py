import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.serving import CHROMIUM, CLASS_HOST, chromium, serve
from tests.helpers import OWN_BRAIN, ROOT
from tests.ui.browser.visitor import Visitor

expect.set_options(timeout=60_000)  # the first use of a brain compiles it


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("the browser tests need chromium on PATH")
    with sync_playwright() as playwright, chromium(playwright) as browser:
        yield browser


@pytest.fixture(scope="package")
def server():
    command = "solara", "run", "app.py", "--production", "--no-check-version", "--host=127.0.0.1"
    own = ROOT / "tests/ui/app_worlds.py"
    worlds = f"grid,{own}:Corridor,{own}:Tug"
    with serve(*command, FORAGER_BRAINS=OWN_BRAIN, FORAGER_WORLDS=worlds) as server:
        (compiling,) = psutil.Process(server.pid).children()
        compiling.kill()  # the tests need few of the brains compiled
        yield server


@pytest.fixture(scope="package")
def laptop(browser):
    """Its tabs share one cache, so that Solara's scripts are fetched once."""
    return browser.new_context(viewport={"width": 1366, "height": 768})


@pytest.fixture
def visit(browser, laptop, server):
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
