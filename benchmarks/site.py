"""The static site in headless Chromium: its download, its first frame, and its frame rates.

python -m benchmarks.site [FOLDER]

Without the folder of a site, it builds one.
A busy machine spoils all but the sizes and the ratio.
"""

import gzip
import shutil
import socket
import statistics
import subprocess
import sys
import tarfile
import time
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.serving import chromium, free_port
from forager_abm import names
from forager_abm.site import build_site
from forager_abm.site.libraries import SCRIPTS, WHEELS

REPEATS, PLAY_MS = 3, 3000
BARE_WORKER = """
import { loadPyodide } from "./package/pyodide.mjs";
const wheel = fetch("numpy.zip").then((response) => response.arrayBuffer());
const pyodide = await loadPyodide();
pyodide.unpackArchive(await wheel, "zip");
pyodide.runPython("import numpy");
postMessage("done");
"""
BARE_PAGE = """<script>
new Worker("worker.js", { type: "module" }).onmessage = () => { window.took = performance.now() };
</script>"""
FIRST_FRAME = "document.querySelector('[aria-label=Episode]') && performance.now()"
LESSON_OF_DQN = "world=grid&brain=dqn&episodes=30&epsilon_decay=0.9&seed=1"
TO_THE_END = """async (episodes) => {
    const began = performance.now();
    document.querySelector('[data-is=finish]').click();
    while (document.querySelector('[aria-label=Episode]').textContent !== `${episodes}`)
        await new Promise(requestAnimationFrame);
    return performance.now() - began;
}"""
# At 60 steps a second: the screen's frames in which the world is drawn, and has a new step.
FRAME_RATE = """async (milliseconds) => {
    const { Picture } = await import(new URL('web/picture.js', location.href));
    const { setFrame, draw } = Picture.prototype;
    let isNew = false, drawn = 0, steps = 0;
    Picture.prototype.setFrame = function (frame) { isNew = true; setFrame.call(this, frame) };
    Picture.prototype.draw = function (ms) {
        [drawn, steps, isNew] = [drawn + this.stale, steps + isNew, false];
        draw.call(this, ms);
    };
    const speed = document.querySelector('[data-is=speed]');
    const rate = () => parseFloat(speed.previousElementSibling.textContent.replace(/[^0-9.]/g, ''));
    for (let notch = 0; notch === 0 || rate() < 60; notch++) {
        speed.value = notch;
        speed.dispatchEvent(new Event('input'));
    }
    document.querySelector('[data-is=play]').click();
    await new Promise((resolve) => setTimeout(resolve, 1000));
    const began = performance.now();
    drawn = steps = 0;
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
    const rates = [drawn, steps].map((count) => (1000 * count) / (performance.now() - began));
    document.querySelector('[data-is=pause]').click();
    Object.assign(Picture.prototype, { setFrame, draw });
    return rates;
}"""


@contextmanager
def file_host(folder: Path) -> Iterator[str]:
    """`python -m http.server` on loopback, until the block ends. Gives its address."""
    port, quiet = free_port(), subprocess.DEVNULL
    command = sys.executable, "-m", "http.server", "--bind=127.0.0.1", str(port)
    with subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet) as host:
        try:
            for _ in range(600):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            host.terminate()


def gzipped_bytes(folder: Path) -> int:
    return sum(
        len(gzip.compress(file.read_bytes(), 6)) for file in folder.rglob("*") if file.is_file()
    )


def write_bare_pyodide(folder: Path) -> None:
    """The runtime as it comes, and NumPy's wheel less its tests, which would only slow it."""
    with tarfile.open(SCRIPTS["pyodide"].archive) as runtime:
        runtime.extractall(folder)
    with (
        zipfile.ZipFile(WHEELS["numpy"].archive) as wheel,
        zipfile.ZipFile(folder / "numpy.zip", "w", zipfile.ZIP_DEFLATED) as lighter,
    ):
        for name in wheel.namelist():
            if "/tests/" not in name:
                lighter.writestr(name, wheel.read(name))
    (folder / "worker.js").write_text(BARE_WORKER)
    (folder / "index.html").write_text(BARE_PAGE)


@contextmanager
def first_visit(browser: Browser, address: str, clock: str) -> Iterator[tuple[Page, float]]:
    """With nothing in the cache. Gives the page, and the seconds that `clock` reads in the end."""
    laptop = {"width": 1366, "height": 768}
    with browser.new_context(viewport=laptop, service_workers="block") as context:  # type: ignore[arg-type]
        page = context.new_page()
        page.goto(address)
        yield page, page.wait_for_function(clock, timeout=120_000).json_value() / 1000


def seconds_to_the_end(page: Page, episodes: int) -> float:
    page.wait_for_selector("figure canvas")
    return page.evaluate(TO_THE_END, episodes) / 1000


def report(name: str, values: Sequence[float]) -> None:
    print(f"{name}: {statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})")


def measure_times(browser: Browser, host: str) -> None:
    rounds = []
    for _ in range(REPEATS):
        with first_visit(browser, f"{host}/bare/", "window.took") as (_, bare):
            pass
        with first_visit(browser, f"{host}/site/app/?world=grid&seed=1", FIRST_FRAME) as visit:
            page, first = visit
            rounds.append((bare, first, first / bare, seconds_to_the_end(page, 500)))
    labels = "Bare Pyodide, s", "First frame, s", "Their ratio", "500 episodes, s"
    for label, values in zip(labels, zip(*rounds, strict=True), strict=True):
        report(label, values)
    with first_visit(browser, f"{host}/site/app/?{LESSON_OF_DQN}", FIRST_FRAME) as (page, _):
        print(f"30 episodes of DQN, s: {seconds_to_the_end(page, 30):.1f}")


def measure_frames(browser: Browser, host: str) -> None:
    with first_visit(browser, f"{host}/site/app/?seed=1", FIRST_FRAME) as (page, _):
        for world in names.WORLDS:
            page.get_by_role("button", name=world.capitalize(), exact=True).click()
            page.wait_for_url(f"**/?world={world}*")
            drawn, steps = page.evaluate(FRAME_RATE, PLAY_MS)
            print(f"{world}: {drawn:.0f} frames a second, {steps:.0f} of them with a new step")


def main() -> None:
    with TemporaryDirectory() as scratch:
        site = Path(scratch, "site")
        if len(sys.argv) > 1:
            shutil.copytree(sys.argv[1], site)
        else:
            build_site(site, outputs=False)
        write_bare_pyodide(Path(scratch, "bare"))
        for name, folder in {"The app": site / "app", "The whole site": site}.items():
            print(f"{name}: {gzipped_bytes(folder) / 1e6:.1f} MB, gzipped")
        with file_host(Path(scratch)) as host, sync_playwright() as playwright:
            browser = chromium(playwright)
            measure_times(browser, host)
            measure_frames(browser, host)


if __name__ == "__main__":
    main()
