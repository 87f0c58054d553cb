"""The app alone in a browser, and then with a class of thirty, on loopback.

    python -m benchmarks.classroom [--visitors 30] [--seconds 20]

Thirty browsers would need more cores than the server does. So one visitor is a real Chromium, and
the others speak Solara's websocket protocol at the pace that the page keeps. They all share the
server's cores. A fifth are on the patches. Two more train agents and run 100 seeds, without end.
"""

import asyncio
import json
import random
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import cyclopts
import numpy as np
import psutil
from playwright.sync_api import Page, expect
from websockets.asyncio.client import connect

from benchmarks.serving import Server, chromium, serve

REQUEST_SECONDS = 0.18  # as in web/transport.js
CLICK_SECONDS = 3
COUNT_FRAMES = """seconds => new Promise(resolve => {
    const step = document.querySelector('[aria-label="Step"]');
    const pen = document.querySelector('canvas').getContext('2d');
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
    const press = name => document.querySelector(`[data-do=${name}]`).click();
    const explanation = document.querySelector('[data-is=explanation]');
    for (let request = 0; request < 22500; request++) {
        await new Promise(resolve => {
            const watch = new MutationObserver(() => { watch.disconnect(); resolve(); });
            watch.observe(explanation, { childList: true });
            press('step');
        });
    }
}"""


class Visitor:
    """What the page does, without the drawing."""

    def __init__(self, socket: Any) -> None:
        self.socket, self.have = socket, {}
        self.board = self.slider = ""
        self.updates, self.clicks = 0, []

    async def send(self, kind: str, **content: Any) -> None:
        header = {"msg_type": kind, "msg_id": uuid.uuid4().hex, "session": "", "username": ""}
        message = {"header": header, "parent_header": {}, "metadata": {}, "channel": "shell"}
        await self.socket.send(json.dumps(message | {"content": content, "buffers": []}))

    async def receive(self) -> dict[str, Any]:
        raw = await asyncio.wait_for(self.socket.recv(), 120)
        if isinstance(raw, bytes):  # offsets, then the JSON, then the buffers
            count = int.from_bytes(raw[:4])
            raw = raw[4 + 4 * count : int.from_bytes(raw[8:12])]
        return json.loads(raw)["content"]

    async def open_page(self, query: str) -> None:
        control, run = uuid.uuid4().hex, {"path": f"/?{query}", "appName": None, "dark": False}
        await self.send("comm_open", comm_id=control, target_name="solara.control", data={})
        await self.send("comm_msg", comm_id=control, data={"method": "run", "args": run})
        while (content := await self.receive()).get("data", {}).get("method") != "finished":
            state = content.get("data", {}).get("state", {})
            if "markup" in state:
                self.board = content["comm_id"]
            if not self.slider and state.get("_model_name") == "SliderModel":
                self.slider = content["comm_id"]

    async def ask(self, what: str, **details: Any) -> dict[str, Any]:
        request = {"do": what, "id": random.random(), **details, **self.have}
        await self.send(
            "comm_msg", comm_id=self.board, data={"method": "custom", "content": request}
        )
        reply: dict[str, Any] = {}
        while reply.get("to") != request["id"]:
            reply = (await self.receive()).get("data", {}).get("content", {})
        scene = reply.get("scene", {}).get("number", self.have.get("scene"))
        self.have = {
            "run": reply["run"],
            "episodes": reply["first"] + len(reply["rewards"]),
            "scene": scene,
        }
        return reply

    async def click(self) -> None:
        """Step, or a slider, until the board has the result."""
        began = time.perf_counter()
        if random.random() < 0.5:
            await self.ask("advance", cycles=1)
        else:
            change = {"method": "update", "state": {"v_model": random.randint(1, 30) / 100}}
            await self.send("comm_msg", comm_id=self.slider, data=change)
            await self.ask("look")
        self.clicks.append(time.perf_counter() - began)

    async def play(self, seconds: float) -> None:
        await asyncio.sleep(random.random() * REQUEST_SECONDS)
        due = time.perf_counter()
        end, next_click = due + seconds, due + random.random() * CLICK_SECONDS
        while (now := time.perf_counter()) < end:
            due = max(due, now - 0.02) + REQUEST_SECONDS
            await self.ask("advance", cycles=11)  # the grid's default of 60 steps a second
            self.updates += 1
            if now > next_click:
                next_click += CLICK_SECONDS
                await self.click()
            await asyncio.sleep(due - time.perf_counter())

    async def toil(self, what: str, pause: float, seconds: float) -> None:
        end, anew = time.perf_counter() + seconds, True
        while time.perf_counter() < end:
            anew = bool((await self.ask(what, anew=anew)).get("stop"))
            await asyncio.sleep(pause)


async def _join(port: int, query: str) -> Visitor:
    kernel = f"ws://127.0.0.1:{port}/jupyter/api/kernels/{uuid.uuid4()}"
    address = f"{kernel}/channels?session_id={uuid.uuid4()}"
    cookie = {"Cookie": f"solara-session-id={uuid.uuid4()}"}
    visitor = Visitor(await connect(address, additional_headers=cookie, max_size=None, proxy=None))
    await visitor.open_page(query)
    await visitor.ask("advance", cycles=10)
    return visitor


async def _attend(
    port: int, count: int, seconds: float, start_at: float
) -> tuple[list, list, float]:
    began = time.perf_counter()
    queries = ["world=patches" if n % 5 == 4 else "" for n in range(count)] + ["world=patches", ""]
    *players, trainer, sweeper = await asyncio.gather(*(_join(port, query) for query in queries))
    loading = time.perf_counter() - began
    await asyncio.sleep(start_at - time.time())
    toils = trainer.toil("train", 0.4, seconds), sweeper.toil("band", 0.05, seconds)
    await asyncio.gather(*(player.play(seconds) for player in players), *toils)
    for visitor in (*players, trainer, sweeper):
        visitor.socket.transport.abort()  # as a laptop's lid does
    clicks = [click for player in players for click in player.clicks]
    return [player.updates / seconds for player in players], clicks, loading


def attend(*details: Any) -> tuple[list, list, float]:
    return asyncio.run(_attend(*details))


def press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).click()


def alone(page: Page, server: Server) -> None:
    for query, name in (("world=patches", "patches"), ("", "grid")):
        for _ in ("to compile", "to measure"):
            began = time.perf_counter()
            page.goto(f"{server.url}/?{query}")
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
        page.get_by_role("slider", name="Speed").fill("4")
        press(page, "Play")
        drawn, _ = page.evaluate(COUNT_FRAMES, 5)
        tools.send("HeapProfiler.collectGarbage")
        heap = tools.send("Runtime.getHeapUsage")["usedSize"] / 1e6
        print(f"{when} an hour's requests: {drawn:.0f} frames a second, {heap:.0f} MB of JS heap")


def main(visitors: int = 30, seconds: float = 20) -> None:
    with ProcessPoolExecutor(1) as pool, serve(SOLARA_KERNEL_CULL_TIMEOUT="3s") as server:
        pool.submit(int).result()  # the process starts before the browser's threads do
        process = psutil.Process(server.pid)
        with chromium() as browser:
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            alone(page, server)
            after_an_hour(page)
            memory = [process.memory_info().rss]
            for _ in range(2):
                page.goto(server.url)
                start_at = time.time() + 12
                lesson = pool.submit(attend, server.port, visitors - 1, seconds, start_at)
                page.wait_for_timeout((start_at - time.time()) * 1000)
                press(page, "Play")
                drawn, _ = page.evaluate(COUNT_FRAMES, seconds)
                updates, clicks, loading = lesson.result()
                page.goto("about:blank")
                time.sleep(15)
                memory.append(process.memory_info().rss)
                print(
                    f"{visitors} visitors: all loaded in {loading:.1f} s; "
                    f"the slowest got {min(updates):.1f} updates a second; "
                    f"clicks took {np.median(clicks) * 1e3:.0f} ms, and "
                    f"{np.quantile(clicks, 0.95) * 1e3:.0f} ms at the 95th percentile; "
                    f"the browser drew {drawn:.0f} frames a second"
                )
        sizes = ", ".join(f"{size / 1e6:.0f}" for size in memory)
        print(f"Server memory before and after each class: {sizes} MB")
        print(f"Server CPU once all have gone: {process.cpu_percent(interval=3):.0f}%")


if __name__ == "__main__":
    cyclopts.run(main)
