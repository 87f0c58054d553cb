import re

from playwright.sync_api import expect

from tests.helpers import wait_until

PATIENCE_MS = 120_000  # for a busy machine
CHART = """async index => {
    const echarts = await import(`${solara.cdn}/echarts@5.4.0/dist/echarts.esm.min.js`);
    const plot = document.querySelectorAll('figure > div')[index];
    return echarts.getInstanceByDom(plot)?.getOption();
}"""
PIXEL = """(canvas, at) => {
    const [x, y] = [at.x, at.y].map(place => place * devicePixelRatio);
    return [...canvas.getContext('2d').getImageData(x, y, 1, 1).data].slice(0, 3);
}"""
OUT_OF_VIEW = """below => {
    const parts = '.fg-transport *, .fg-actions *, .fg-tabs *, .fg dd, .fg canvas, .fg pre';
    const hidden = [...document.querySelectorAll(parts)].filter(part => {
        const box = part.getBoundingClientRect();
        return box.right > innerWidth || (below && box.bottom > innerHeight);
    });
    const cut = [...document.querySelectorAll('.fg-panel, .fg-monitors div')].filter(part =>
        part.scrollHeight > part.clientHeight + 1 || part.scrollWidth > part.clientWidth + 1);
    return [...hidden, ...cut].map(part => part.outerHTML.slice(0, 200));
}"""


class Visitor:
    """One tab, over plain HTTP and under a host name, as a class has it."""

    def __init__(self, page, url):
        self.page, self.faults, origin = page, [], url.split("/")[2]
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("request", lambda asked: origin in asked.url or self.faults.append(asked.url))
        page.set_default_timeout(PATIENCE_MS)
        page.goto(url)
        expect(self.monitor("Episode")).to_be_visible()

    def follow(self, query):
        """Go to an address, as Back does: without loading Solara again, which takes a second."""
        script = """query => {
            history.pushState(null, '', `?${query}`);
            dispatchEvent(new PopStateEvent('popstate'));
        }"""
        self.page.evaluate(script, query)
        self.page.wait_for_function("history.state", polling=20)

    def monitor(self, name):
        return self.page.locator(f'[aria-label="{name}"]')

    def number(self, name):
        return float(self.monitor(name).inner_text())

    def reads(self, name, value):
        expect(self.monitor(name)).to_have_text(str(value))

    def part(self, name):
        return self.page.locator(f'[data-is="{name}"]')

    def says(self, text, part="panel"):
        expect(self.part(part)).to_contain_text(text, use_inner_text=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()

    def tab(self, name):
        tab = self.page.get_by_role("tab", name=name)
        tab.click()
        expect(tab).to_have_attribute("aria-selected", "true")

    def control(self, label):
        control = self.page.get_by_label(label, exact=True)
        control.evaluate("control => control.closest('details')?.toggleAttribute('open', true)")
        return control

    def pick(self, menu, option):
        self.control(menu).select_option(option)

    def type(self, label, text):
        self.control(label).fill(text)
        self.control(label).press("Enter")

    def finish(self, episodes=500):
        self.press("To the end")
        self.reads("Episode", episodes)
        expect(self.button(re.compile("^(Train|Run) more"))).to_be_visible()

    def download(self, button):
        with self.page.expect_download() as download:
            self.press(button)
        return download.value.path()

    def upload(self, content):
        file = {"name": "file", "mimeType": "text/plain", "buffer": content}
        self.page.locator("input[type=file]").set_input_files(file)

    def picture(self):
        return self.part("board").evaluate("canvas => canvas.toDataURL()")

    def spot(self, x, y, columns=10, rows=10):
        """The middle of a cell, within the canvas."""
        box = self.part("board").bounding_box()
        size = int(min((box["width"] - 2) / columns, (box["height"] - 2) / rows))
        left, top = (box["width"] - size * columns) / 2, (box["height"] - size * rows) / 2
        return {"x": left + (x + 0.5) * size, "y": top + (y + 0.5) * size}

    def shows(self, colour, *cell):
        wait_until(lambda: self.part("board").evaluate(PIXEL, self.spot(*cell)) == colour)

    def drag(self, start, end):
        """In one quick move."""
        board = self.part("board")
        board.drag_to(board, source_position=self.spot(*start), target_position=self.spot(*end))

    def series(self, chart=0):
        """The data that a chart has drawn."""
        return [one["data"] for one in (self.page.evaluate(CHART, chart) or {}).get("series", [])]

    def axis(self, chart=0):
        return self.page.evaluate(CHART, chart)["yAxis"][0]

    def out_of_view(self, below=True):
        return self.page.evaluate(OUT_OF_VIEW, below)
