"""Each world's page in Chromium, on a server that has just started: cold, warm, and at its largest.

python -m benchmarks.pages
"""

import re
import time
from collections import defaultdict
from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil
from playwright.sync_api import Page, expect, sync_playwright

from benchmarks.classroom import press, wait_for_compiler
from benchmarks.serving import ROOT, Server, chromium, serve

OPEN_FIELD = "S" + "-".join(["." * 50] * 50)[1:-1] + "F"
LARGEST = {
    "grid": f"layout={OPEN_FIELD}&foragers=20&slip=0.2",
    "patches": "foragers=20",
    "arena": f"layout={OPEN_FIELD}&foragers=20",
    "commons": "size=30&foragers=20",
    "levels": "size=20&items=10&foragers=20&brain=random",
    "Windy": "foragers=20",
}
EPISODES, PATIENCE_MS = 20, 300_000


class Seconds(NamedTuple):
    waited: float
    cpu: float  # of the server's own process, which other work on the machine changes less


def cpu_time(server: Server) -> float:
    return float(sum(psutil.Process(server.pid).cpu_times()[:2]))


def visit(page: Page, server: Server, query: str, until: str = str(EPISODES)) -> list[Seconds]:
    """The time until the page shows, then until its first step, and then until that episode."""

    def timed(act: Callable[[], object], monitor: str, value: str) -> Seconds:
        began, used = time.perf_counter(), cpu_time(server)
        act()
        expect(page.get_by_label(monitor, exact=True)).to_have_text(re.compile(f"^({value})$"))
        return Seconds(time.perf_counter() - began, cpu_time(server) - used)

    return [
        timed(
            lambda: page.goto(f"{server.url}/?{query}&seed=0&episodes={EPISODES}"), "Episode", "0"
        ),
        timed(lambda: press(page, "Step"), "Step", "1"),
        timed(lambda: press(page, "To the end"), "Episode", until),
    ]


def main() -> None:
    rows: dict[str, list[list[Seconds]]] = defaultdict(list)
    own = f"{ROOT / 'examples/windy.py'}:Windy"
    print(f"Load on {psutil.cpu_count()} cores beforehand: {psutil.getloadavg()[0]:.1f}")
    expect.set_options(timeout=PATIENCE_MS)
    with TemporaryDirectory() as cache, sync_playwright() as driver, chromium(driver) as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(PATIENCE_MS)
        for state in ("Cold", "Warm"):
            began = time.perf_counter()
            with serve(NUMBA_CACHE_DIR=cache, FORAGER_WORLDS=own) as server:
                start = time.perf_counter() - began
                print(f"{state}, it started in {start:.1f} s, with {cpu_time(server):.1f} s of CPU")
                for world in LARGEST:
                    rows[world].append(visit(page, server, f"world={world}"))
                for world, largest in LARGEST.items():
                    if state == "Cold":  # only far enough to have it compiled
                        visit(page, server, f"world={world}&{largest}", r"[2-9]|\d\d")
                    else:
                        rows[world].append(visit(page, server, f"world={world}&{largest}"))
                page.goto("about:blank")
                wait_for_compiler(server)
    for title, field, places in ("Time waited", "waited", 1), ("The server's CPU time", "cpu", 2):
        print(f"\n{title}\n| World | Cold | Warm | Largest, warm |")
        for world, cells in rows.items():
            texts = (
                ", ".join(f"{getattr(one, field):.{places}f}" for one in cell) for cell in cells
            )
            print(f"| {world} | {' | '.join(texts)} |")


if __name__ == "__main__":
    main()
