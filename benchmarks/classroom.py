"""The app alone in a browser, and then with a class of thirty, on loopback.

    python -m benchmarks.classroom [--visitors 30] [--seconds 20]

Thirty browsers would need more cores than the server does. So one visitor is a real Chromium, and
the others send the page's requests at the pace that the page keeps. They all share the server's
cores. A fifth are on the patches. Two more train agents and run 100 seeds, without end.
"""

import gzip
import json
import os
import random
import time
import uuid
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPConnection
from typing import Any

import cyclopts
import numpy as np
import psutil
from playwright.sync_api import Page, expect, sync_playwright

from benchmarks.serving import Server, chromium, serve

REQUEST_SECONDS = 0.18  # as in web/transport.js
CLICK_SECONDS = 3
HEADERS = {"Content-Type": "application/json", "Accept-Encoding": "gzip"}
COUNT_FRAMES = """seconds => new Promise(resolve => {
    const step = document.querySelector('[aria-label="Step"]');
    const pen = document.querySelector('[data-is=board]').getContext('2d');
    const clear = pen.clearRect, began = performance.now();
    let drawn = 0, changes = 0;
    pen.clearRect = (...box) => { drawn++; clear.apply(pen, box); };
    new MutationObserver(() => changes++).observe(step, { childList: true });
    setTimeout(() => {
        const passed = (performance.now() - began) / 1000;
        resolve([drawn / passed, changes / passed]);
    }, seconds * 1000);
})"""

# As many requests as an hour's play makes, as fast as they are answered.
AN_HOUR = """async () => {
    const send = window.fetch;
    let answered;
    window.fetch = (...details) => send(...details).finally(() => answered());
    for (let request = 0; request < 20000; request++) {
        await new Promise(resolve => {
            answered = resolve;
            document.querySelector('[data-is=step]').click();
        });
    }
    window.fetch = send;
}"""


class Visitor:
    """What the page does, without the drawing."""

    def __init__(self, port: int, world: str) -> None:
        self.port, self.known = port, {"visit": uuid.uuid4().hex}
        self.cycles, self.slider = (
            (2, "Cue noise") if world == "patches" else (11, "Learning Rate (α)")
        )
        self.updates, self.clicks, self.look_at = 0, [], np.inf
        self.connect()
        self.ask("open", link=f"world={world}")

    def connect(self) -> None:
        self.connection = HTTPConnection("127.0.0.1", self.port)

    def ask(self, what: str, **details: Any) -> dict[str, Any]:
        request = json.dumps({"do": what, "id": uuid.uuid4().hex, **self.known, **details})
        reply: dict[str, Any] = {"waiting": ""}
        while "waiting" in reply:
            self.connection.request("POST", "/forager/ask", request.encode(), HEADERS)
            response = self.connection.getresponse()
            body = response.read()
            reply = json.loads(
                gzip.decompress(body) if response.getheader("Content-Encoding") else body
            )
        if notice := reply.get("notice"):
            raise RuntimeError(notice)
        run = reply["parts"].get("heading", self.known)["run"]
        self.known |= {"run": run, "after": reply["to"]}
        self.look_at = time.perf_counter() + reply.get("again", np.inf)
        return reply

    def wait_until(self, moment: float) -> None:
        while self.look_at < moment and time.perf_counter() < moment:
            time.sleep(max(0, self.look_at - time.perf_counter()))
            self.ask("look")
        time.sleep(max(0, moment - time.perf_counter()))

    def click(self, due: float) -> None:
        """Step, or a slider. The time includes any wait for the request before it."""
        if random.random() < 0.5:
            self.ask("advance", cycles=1)
        else:
            self.ask("use", name=self.slider, value=random.randint(1, 20) / 20)
        self.clicks.append(time.perf_counter() - due)

    def play(self, seconds: float) -> None:
        """At the page's first speed."""
        due = time.perf_counter() + random.random() * REQUEST_SECONDS
        end, next_click = due + seconds, due + random.random() * CLICK_SECONDS
        while due < end:
            self.wait_until(min(due, next_click))
            if next_click <= time.perf_counter():
                self.click(next_click)
                next_click += CLICK_SECONDS
            else:
                due = max(due, time.perf_counter() - 0.02) + REQUEST_SECONDS
                self.ask("advance", cycles=self.cycles)
                self.updates += 1

    def toil(self, tab: str, start: str, stop: str, seconds: float) -> None:
        end = time.perf_counter() + seconds
        self.ask("use", name=tab)
        while time.perf_counter() < end:
            self.ask("use", name=start)
            while self.look_at < end and time.perf_counter() < end:
                time.sleep(max(0, self.look_at - time.perf_counter()))
                self.ask("look")
            self.ask("use", name=stop)


def attend(port: int, count: int, seconds: float, start_at: float) -> tuple[list, list, float]:
    worlds = ["patches" if n % 5 == 4 else "grid" for n in range(count)] + ["patches", "grid"]
    with ThreadPoolExecutor(len(worlds)) as pool:
        began = time.perf_counter()
        *players, trainer, sweeper = everyone = list(
            pool.map(Visitor, [port] * len(worlds), worlds)
        )
        loading = time.perf_counter() - began
        time.sleep(max(0, start_at - time.time()))
        for visitor in everyone:
            visitor.connect()  # the server has closed the idle ones
        jobs = [pool.submit(player.play, seconds) for player in players]
        jobs.append(pool.submit(trainer.toil, "New agent", "Train a new agent", "Cancel", seconds))
        jobs.append(pool.submit(sweeper.toil, "Compare", "Run 100 seeds", "Clear", seconds))
        for job in jobs:
            job.result()
    clicks = [click for player in players for click in player.clicks]
    return [player.updates / seconds for player in players], clicks, loading


def wait_for_compiler(server: Server) -> None:
    """Until it has been idle for a second, as one process ends just before the next begins."""
    idle = 0
    while idle < 10:
        time.sleep(0.1)
        with suppress(psutil.NoSuchProcess):
            jobs = psutil.Process(server.pid).children()
            idle = 0 if any(job.status() != psutil.STATUS_ZOMBIE for job in jobs) else idle + 1


def warm_up(server: Server) -> None:
    """Have the server compile what the class uses."""
    for world in ("grid", "patches"):
        visitor = Visitor(server.port, world)
        visitor.ask("finish")
        while again := visitor.ask("look").get("again"):
            time.sleep(again)
    wait_for_compiler(server)


def press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).click()


def alone(page: Page, server: Server) -> None:
    for name in ("patches", "grid"):
        for _ in ("to warm up", "to measure"):
            began = time.perf_counter()
            page.goto(f"{server.url}/?world={name}")
            page.get_by_label("Episode", exact=True).wait_for(timeout=120_000)
            loading = time.perf_counter() - began
            press(page, "Play")
            expect(page.get_by_label("Step", exact=True)).not_to_have_text("0", timeout=120_000)
            drawn, changes = page.evaluate(COUNT_FRAMES, 5)
        print(
            f"Alone, {name}: loads in {loading:.1f} s, "
            f"draws {drawn:.0f} frames and {changes:.0f} steps a second"
        )
    press(page, "Reset")
    page.get_by_role("slider", name="Speed").press("End")
    began = time.perf_counter()
    press(page, "Play")
    page.wait_for_function("document.querySelector('[aria-label=Episode]').textContent == 500")
    print(f"Alone, grid: 500 episodes at top speed in {time.perf_counter() - began:.2f} s")


def after_an_hour(page: Page) -> None:
    tools = page.context.new_cdp_session(page)
    for when in ("Before", "After"):
        if when == "After":
            page.evaluate(AN_HOUR)
        press(page, "Reset")
        expect(page.get_by_label("Episode", exact=True)).to_have_text("0")
        page.get_by_role("slider", name="Speed").fill("4")
        press(page, "Play")
        drawn, _ = page.evaluate(COUNT_FRAMES, 5)
        tools.send("HeapProfiler.collectGarbage")
        heap = tools.send("Runtime.getHeapUsage")["usedSize"] / 1e6
        print(f"{when} an hour's requests: {drawn:.0f} frames a second, {heap:.0f} MB of JS heap")


def main(visitors: int = 30, seconds: float = 20, hour: bool = True) -> None:
    """`--no-hour` leaves out the hour's worth of requests."""
    with ProcessPoolExecutor(1) as pool, serve() as server:
        pool.submit(int).result()  # the process starts before the browser's threads do
        process = psutil.Process(server.pid)
        warm_up(server)
        with sync_playwright() as playwright, chromium(playwright) as browser:
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            print(f"Load on {os.cpu_count()} cores beforehand: {psutil.getloadavg()[0]:.1f}")
            alone(page, server)
            if hour:
                after_an_hour(page)
            memory = [process.memory_info().rss]
            for _ in range(2):
                page.goto(server.url)
                page.get_by_role("slider", name="Speed").fill("4")  # the page has kept the last
                start_at = time.time() + 5
                lesson = pool.submit(attend, server.port, visitors - 1, seconds, start_at)
                page.wait_for_timeout((start_at - time.time()) * 1000)
                press(page, "Play")
                process.cpu_percent()
                drawn, _ = page.evaluate(COUNT_FRAMES, seconds)
                busy = process.cpu_percent()
                updates, clicks, loading = lesson.result()
                page.goto("about:blank")
                memory.append(process.memory_info().rss)
                print(
                    f"{visitors} visitors: all opened in {loading:.1f} s; "
                    f"the slowest got {min(updates):.1f} updates a second; "
                    f"clicks took {np.median(clicks) * 1e3:.0f} ms, and "
                    f"{np.quantile(clicks, 0.95) * 1e3:.0f} ms at the 95th percentile; "
                    f"the browser drew {drawn:.0f} frames a second; "
                    f"the server used {busy:.0f}% of a core"
                )
        sizes = ", ".join(f"{size / 1e6:.0f}" for size in memory)
        print(f"Server memory before and after each class: {sizes} MB")
        print(f"Server CPU once all have gone: {process.cpu_percent(interval=3):.0f}%")


if __name__ == "__main__":
    cyclopts.run(main)
