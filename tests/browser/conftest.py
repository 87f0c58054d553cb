import pytest
from playwright.sync_api import expect

from benchmarks.serving import CHROMIUM, CLASS_HOST, chromium, serve
from tests.helpers import OWN_BRAIN

expect.set_options(timeout=60_000)  # the first use of a brain compiles it


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("the browser tests need chromium on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def server(browser):
    """`solara run app.py`, as a teacher types it."""
    command = "solara", "run", "app.py", "--no-check-version", "--host=127.0.0.1"
    with serve(*command, FORAGER_BRAINS=OWN_BRAIN, SOLARA_KERNEL_CULL_TIMEOUT="3s") as server:
        yield server


class App:
    """One visitor, over plain HTTP and under a host name, with an empty cache."""

    def __init__(self, browser, url):
        self.page = browser.new_page(viewport={"width": 1366, "height": 768})
        self.faults, origin = [], url.split("/")[2]
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on("request", lambda asked: origin in asked.url or self.faults.append(asked.url))
        self.page.goto(url)
        expect(self.monitor("Episode")).to_have_text("0")

    def monitor(self, name):
        return self.page.locator(f'[aria-label="{name}"]')

    def number(self, name):
        return float(self.monitor(name).inner_text())

    def part(self, name):
        return self.page.locator(f'[data-is="{name}"]')

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def pick(self, menu, option):
        self.page.locator(".v-select", has=self.page.get_by_label(menu, exact=True)).click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def slide(self, label, key):
        self.page.locator(".fg-setting", has_text=label).get_by_role("slider").press(key)

    def setting(self, label):
        return self.page.locator(".fg-setting", has_text=label).locator("b")

    def finish(self, episodes=500):
        self.press("To the end")
        expect(self.monitor("Episode")).to_have_text(str(episodes))

    def download(self, button):
        with self.page.expect_download() as download:
            self.press(button)
        return download.value.path()

    def picture(self, name="board"):
        """What a canvas holds, once it has had time to be drawn."""
        self.page.wait_for_timeout(400)
        return self.part(name).evaluate(
            "part => (part.querySelector('canvas') ?? part).toDataURL()"
        )

    def series(self, name):
        """The data in a chart, by series."""
        script = """async chart => {
            const source = `${solara.cdn}/echarts@5.4.0/dist/echarts.esm.min.js`;
            const options = (await import(source)).getInstanceByDom(chart)?.getOption();
            const series = (options?.series ?? []).filter(Boolean);
            return Object.fromEntries(series.map(one => [one.name, one.data]));
        }"""
        return self.part(name).evaluate(script)

    def fits(self):
        script = """() => [...document.querySelectorAll('.fg button, .fg dd, .fg canvas, .fg pre')]
            .map(part => part.getBoundingClientRect())
            .every(box => box.right <= 1366 && box.bottom <= 768)"""
        return self.page.evaluate(script)


@pytest.fixture
def visit(browser, server):
    visitors = []

    def open_page(query="seed=0"):
        visitors.append(App(browser, f"http://{CLASS_HOST}:{server.port}/?{query}"))
        return visitors[-1]

    yield open_page
    for visitor in visitors:
        visitor.page.context.close()
        assert not visitor.faults
