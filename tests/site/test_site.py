"""One site, on a plain file host and in a subfolder, in a browser that reaches nothing else."""

import html
import json
import re
import shutil
from urllib.parse import unquote, urlencode, urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.serving import CHROMIUM, chromium
from benchmarks.site import file_host, gzipped_bytes
from forager_abm import cli, names
from forager_abm.core.checkpoints import SHIPPED, shipped
from forager_abm.ui import limits
from forager_abm.ui.choices import Choices, from_link
from tests.helpers import ROOT, wait_until
from tests.sweeps.test_marking import ANSWER
from tests.ui.browser.test_firefox import FIREFOX, firefox  # noqa: F401
from tests.ui.browser.visitor import Visitor

pytestmark = pytest.mark.skipif(
    not (CHROMIUM and shutil.which("npm")), reason="it needs chromium and npm on PATH"
)
expect.set_options(timeout=60_000)

TABLES = [name for name in names.BRAINS if name not in ("dqn", "ppo", "recurrent")]
TEACHERS = """import random
from pathlib import Path
from rates import ALPHA
from forager_abm.brains.q_learning import QLearning

BONUS = float(Path(__file__).with_name("bonus.txt").read_text())

class Restless(QLearning):
    def learn(self, move):
        super().learn(move)
        self.q[move.state, move.action] += ALPHA * BONUS * random.random()
"""
RULE = "next_value = best_value(self.values(transition.next_state))"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("teacher")


@pytest.fixture(scope="module")
def site(folder):
    files = {"restless.py": TEACHERS, "rates.py": "ALPHA = 0.5", "bonus.txt": "-3", "key.txt": ""}
    for name, text in files.items():
        (folder / name).write_text(text)
    shutil.copy(ROOT / "examples/windy.py", folder)
    shutil.copytree(SHIPPED["early"], folder / "mine")
    flags = "--world=grid --world=windy.py:Windy --brain=restless.py:Restless --checkpoint=mine"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert not cli.main(["site", "www/a course", "--no-outputs", *flags.split()])
    return folder / "www/a course"


@pytest.fixture(scope="module")
def home(site):
    with file_host(site.parent) as host:
        yield f"{host}/a%20course/"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright, chromium(playwright) as browser:
        yield browser


@pytest.fixture(scope="module")
def laptop(browser, home):
    page = browser.new_page(viewport={"width": 1366, "height": 768}, service_workers="block")
    return Visitor(page, f"{home}app/?seed=0")


@pytest.fixture
def visitor(laptop):
    """The tests share a tab, since Python takes seconds to start."""
    yield laptop
    assert not laptop.faults


def open_link(visitor, query):
    visitor.part("dismiss").evaluate("button => button.click()")
    visitor.follow(query)
    expect(visitor.part("notice")).to_be_hidden()


def history_of(visitor, query, episodes):
    open_link(visitor, query)
    visitor.finish(episodes)
    return pd.read_csv(visitor.download("CSV"))


def commands_history(forager, *arguments):
    status, _, errors = forager("run", *arguments, "--out", "history.csv", "--force")
    assert not status, errors
    return pd.read_csv("history.csv")


def editor(visitor):
    return visitor.page.get_by_label("Python code")


def write(visitor, text):
    editor(visitor).click()
    visitor.page.keyboard.press("ControlOrMeta+a")
    visitor.page.keyboard.insert_text(text)


def links_of(page):
    return map(html.unescape, re.findall(r'(?:href|src)="([^"]*)"', page.read_text("utf-8")))


def test_every_link_is_relative_and_leads_to_a_file(site):
    for page in site.rglob("*.html"):
        assert "localhost:8765/?" not in page.read_text("utf-8")
        for link in map(urlsplit, links_of(page)):
            if not link.scheme:
                assert not link.path.startswith("/") and not link.netloc
                assert (page.parent / unquote(link.path)).exists(), (page, link)


def test_the_download_is_small_and_holds_only_what_was_asked_for(site):
    assert gzipped_bytes(site / "app") < 15e6
    shutil.unpack_archive(site / "app/python.zip", inside := site.parents[1] / "inside")
    published = {file.name for file in (inside / "own").iterdir()} - {".environment.json"}
    assert published == {"restless.py", "rates.py", "bonus.txt", "windy.py", "agents"}


def lessons_links(site, start):
    """What follows `start` in each link that has it."""
    links = (link for page in sorted(site.glob("lessons/*")) for link in links_of(page))
    return [link.removeprefix(start) for link in links if link.startswith(start)]


def written_in_lessons(text):
    return sum(page.read_text("utf-8").count(text) for page in ROOT.glob("docs/lessons/*.md"))


def test_every_lessons_link_plays(visitor, site):
    queries = lessons_links(site, "../app/?")
    assert len(queries) == written_in_lessons("](http://localhost") > 10
    for query in queries:
        open_link(visitor, query)
        visitor.press("Play")
        visitor.page.wait_for_function("history.state.position > 1")
        visitor.press("Pause")
        expect(visitor.part("notice")).to_be_hidden()


def test_a_world_that_a_lesson_starts_the_app_with_comes_by_a_link(visitor, site):
    codes = lessons_links(site, "../app/#")
    assert len(codes) == written_in_lessons("--world examples/") > 2
    for number, code in enumerate(codes, 1):
        open_link(visitor, "seed=1")
        visitor.page.evaluate("code => { location.hash = code }", code)
        expect(visitor.control("File")).to_have_value(re.compile(f"From a link {number}"))
        visitor.press("Run")
        visitor.page.wait_for_function("/your/.test(location.search) && history.state.position")
        visitor.press("Pause")
        expect(visitor.part("notice")).to_be_hidden()


@pytest.mark.parametrize("brain", [*TABLES, "Restless"])
def test_a_seed_gives_the_commands_history(visitor, forager, folder, brain):
    settings = {"map": "cliff", "episodes": 6, "seed": 2**40, "slip": 0.1}
    shown = history_of(visitor, urlencode(settings | {"brain": brain}), 6)
    named = f"{folder}/restless.py:Restless" if brain == "Restless" else brain
    flags = [f"--{name}={value}" for name, value in settings.items()]
    assert shown.equals(commands_history(forager, "grid", "--brain", named, *flags))


@pytest.mark.parametrize("name", [*SHIPPED, "mine"])
def test_a_network_earns_what_it_does_on_a_desktop(visitor, name):
    saved = shipped(twin := "early" if name == "mine" else name)
    settable = limits.settable(Choices(saved.world).kind)
    task = {key: one for key, one in saved.settings["params"].items() if key in settable}
    task = {key: one for key, one in task.items() if type(one) is int}
    task |= {"world": saved.world, "brain": saved.brain, "episodes": 1, "seed": 3}
    task["max_steps_per_episode"] = min(task.get("max_steps_per_episode", 200), 200)
    shown = history_of(visitor, urlencode(task | {"agent": name}), 1)
    run = from_link(urlencode(task | {"agent": twin})).run()
    run.advance()
    assert shown.reward.mean() == pytest.approx(run.rows["reward"].mean(), rel=0.01)


def test_the_tabs_work_without_a_server(visitor):
    open_link(visitor, "world=Windy&seed=1")
    visitor.tab("Overlays")
    before = visitor.picture()
    visitor.tab("Edit map")
    visitor.drag((4, 4), (5, 4))
    wait_until(lambda: visitor.picture() != before)
    visitor.tab("Your turn")
    visitor.says("You are playing", "caption")
    visitor.tab("Compare")
    visitor.press("Run 100 seeds")
    visitor.says("of 100…")
    visitor.press("Stop the seeds")
    visitor.says("Change something")

    open_link(visitor, "world=patches&seed=1")
    visitor.tab("New agent")
    visitor.says("forager train patches")
    visitor.upload((SHIPPED["early"] / "brain.safetensors").read_bytes())
    visitor.says("Your agent is uploaded")
    visitor.press("Pause")


def test_a_student_edits_the_rule_and_earns_full_marks(visitor, forager):
    open_link(visitor, "map=cliff&episodes=5&seed=4")
    visitor.tab("Code")
    visitor.pick("File", "Brain: q-learning")
    expect(editor(visitor)).to_contain_text(RULE)
    source = visitor.download("Download").read_text()
    number = source[: source.index(RULE)].count("\n") + 1

    write(visitor, source.replace(RULE, f"{RULE} +"))
    visitor.press("Run")
    expect(visitor.page.locator(".fg-faulty-line")).to_contain_text(f"{RULE} +")
    expect(visitor.page.locator(".fg-fault")).to_contain_text(re.compile(f"Syntax.*line {number}"))

    write(visitor, source.replace(RULE, "while print('again') is None: pass"))
    visitor.press("Run")
    visitor.says("again", "printed")
    visitor.press("Stop")
    visitor.says("your code is as you left it", "notice")
    expect(editor(visitor)).to_contain_text("while print('again') is None: pass")

    cautious = "next_value = self.values(transition.next_state).min()"
    write(visitor, source.replace(RULE, cautious))
    visitor.page.reload()
    visitor.tab("Code")
    expect(editor(visitor)).to_contain_text(cautious)
    visitor.press("Run")
    expect(visitor.control("Brain")).to_have_value("your-brain")
    visitor.finish(5)
    shown = pd.read_csv(visitor.download("CSV"))
    shutil.copy(visitor.download("Download"), "mine.py")
    flags = "grid", "--map=cliff", "--episodes=5", "--seed=4"
    assert shown.equals(commands_history(forager, *flags, "--brain=mine.py:QLearning"))
    assert not shown.equals(commands_history(forager, *flags))

    visitor.pick("File", "Homework")
    expect(editor(visitor)).to_contain_text("plain Q-learning")
    write(visitor, ANSWER.replace("50, 1.0", "20, 1.0"))
    visitor.press("Mark")
    expect(visitor.part("panel")).to_contain_text("Marks: ", timeout=300_000)
    visitor.says("Marks: 15 of 15")


def test_a_link_shows_its_code_on_a_phone_and_then_works_offline(visitor, browser, site, home):
    open_link(visitor, "world=commons&brain=random&seed=1")
    visitor.tab("Code")
    visitor.pick("File", "World: commons")
    expect(editor(visitor)).to_contain_text("The commons")
    write(visitor, f"print('<b>é</b>')\n{visitor.download('Download').read_text()}")
    visitor.press("Run")
    visitor.page.wait_for_url("**/?world=your*")
    visitor.press("Link with code")
    link = visitor.part("link").input_value()
    visitor.press("Close")
    visitor.press("Pause")

    screen = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
    with browser.new_context(**screen) as phone:
        page = phone.new_page()
        with file_host(site.parent) as host:  # one that can be switched off
            page.goto(there := f"{host}/a%20course/")
            page.wait_for_function("navigator.serviceWorker.controller", timeout=60_000)
        page.goto(f"{there}search.html?q=pirate")
        page.get_by_role("main").get_by_role("link", name="pirate's choice").first.click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("pirate")

        student = Visitor(page, link.replace(home, there))
        expect(editor(student)).to_contain_text("print('<b>é</b>')")
        student.says("came with a link", "code-note")
        expect(student.part("printed")).to_be_hidden()
        assert not student.out_of_view(below=False)
        student.press("Run")
        student.says("<b>é</b>", "printed")
        expect(student.control("Brain")).to_have_value("random")
        assert not student.faults


@pytest.mark.skipif(not FIREFOX, reason="it needs firefox-esr on PATH")
def test_a_lessons_link_plays_in_firefox(firefox, home):  # noqa: F811
    def of(part, script):
        expression = f"document.querySelector({json.dumps(part)})?.{script}"
        outcome = firefox("script.evaluate", expression=expression, awaitPromise=False)
        return outcome.get("result", {}).get("value")

    firefox("browsingContext.navigate", url=f"{home}lessons/q-learning.html", wait="complete")
    of("article a[href$='grid&seed=1']", "click()")
    wait_until(lambda: of("[aria-label=Episode]", "textContent") == "0", 120)
    of("[data-is=play]", "click()")
    wait_until(lambda: of("[aria-label=Episode]", "textContent") != "0", 120)
    of("[data-is=pause]", "click()")
    of("[role=tab]:last-child", "click()")
    wait_until(lambda: "class QLearning" in (of(".cm-content", "textContent") or ""))
    assert of("[data-is=notice]", "hidden")
