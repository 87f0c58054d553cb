"""The lessons and the manual as pages. Sphinx makes them from a copy of `docs/`."""

import json
import posixpath
import re
import shutil
import subprocess
import sys
import zlib
from base64 import urlsafe_b64encode
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from forager_abm.files import write_text
from forager_abm.site.outputs import outputs_of
from forager_abm.site.places import COURSE, PACKAGE
from forager_abm.ui.drafts import COMPILER_MARKS

HOME, ABOUT = "docs/syllabus.md", "README.md"
SERVED_APP = "http://localhost:8765/"
PYTHON_BLOCK = re.compile(  # with any picture right under it, which stands for its figure
    r"(?P<block>^```python\n(?P<code>.*?)^```\n)(?P<picture>\n!\[[^\n]*\n)?",
    re.DOTALL | re.MULTILINE,
)
SHELL_BLOCK = re.compile(r"^```sh\n(.*?)^```\n", re.DOTALL | re.MULTILINE)
EXAMPLE_FLAG = re.compile(r"--(world|brain) (examples/\S+\.py):(\w+)")
LINK = re.compile(r"\[([^\]]*)\]\(([^)\s]*)\)")
CODE_OR_LINK = re.compile(rf"^```.*?^```|`[^`\n]*`|{LINK.pattern}", re.DOTALL | re.MULTILINE)
LANGUAGES = {".py": "python", ".toml": "toml", ".js": "js", ".txt": "text", "": "text"}
STATIC = Path(__file__).with_name("static")
SETTINGS = {
    "project": "Forager",
    "extensions": ["myst_parser"],
    "myst_heading_anchors": 4,
    "myst_enable_extensions": ["attrs_inline"],
    "highlight_language": "text",
    "smartquotes": False,
    "html_theme": "furo",
    "html_title": "Forager",
    "html_copy_source": False,
    "html_use_index": False,
    "html_show_copyright": False,
    "html_static_path": [str(STATIC)],
    "html_favicon": str(STATIC / "icon.svg"),
    "html_css_files": ["course.css"],
    "html_js_files": ["course.js"],
}
WELCOME = """
```{tip}
The app runs in your browser, with nothing to install. [Open it](app/){.external}, or follow the
links in a lesson. Its **Code** tab lets you change a brain or a world, and marks the homework.
Only the Python blocks and the commands need the package.
```
"""
IN_PLACE_OF_A_COMMAND = """
```{{tip}}
On this site you need no command. Open {links} in the app, and press **Run**.
```
"""


def write_manual(site: Path, outputs: bool, say: Callable[[str], None]) -> None:
    with TemporaryDirectory() as scratch:
        pages = Pages(Path(scratch, "pages"))
        for name in pages.names:
            text = pages.linked(name)
            if outputs and PYTHON_BLOCK.search(text):
                say(f"Getting the output of {name}")
                text = pages.with_outputs(name, text)
            write_text(pages.folder / _place_of(name), pages.home(text) if name == HOME else text)
        say("Building the pages")
        settings = "".join(f"{name} = {value!r}\n" for name, value in SETTINGS.items())
        write_text(pages.folder / "conf.py", settings)
        flags = "--quiet", "--doctree-dir", Path(scratch, "trees")
        command = sys.executable, "-m", "sphinx", *flags, pages.folder, site
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise ValueError(f"Sphinx could not build the pages:\n{done.stderr.strip()}")
    if done.stderr:
        say(done.stderr.strip())
    for name in (".buildinfo", "objects.inv"):
        (site / name).unlink()


def _place_of(name: str) -> str:
    """Where a file of the project is among the pages."""
    if name.startswith("docs/") and not name.endswith(".py"):
        return "index.md" if name == HOME else name.removeprefix("docs/")
    return "about.md" if name == ABOUT else f"source/{name.removesuffix('.md')}.md"


def _file_of(name: str) -> Path:
    return (PACKAGE.parent if name.startswith(f"{PACKAGE.name}/") else COURSE) / name


def _target_of(link: str, page: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), link.partition("#")[0]))


def _fenced(text: str, language: str) -> str:
    fence = "`" * (3 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}\n"


def _link_with_code(role: str, example: str, name: str) -> str:
    """The end of an address that opens an example in the Code tab, as `drafts.js` reads it."""
    text = COMPILER_MARKS.sub("", (COURSE / example).read_text("utf-8"))
    draft = {"role": role, "file": f"my_{Path(example).name}", "name": name, "text": text}
    return f"#code1={urlsafe_b64encode(zlib.compress(json.dumps(draft).encode())).decode()}"


class Pages:
    """The Markdown that Sphinx is given."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        docs = (COURSE / "docs").rglob("*.md")
        self.names = [ABOUT, *sorted(file.relative_to(COURSE).as_posix() for file in docs)]

    def linked(self, page: str) -> str:
        """A page's text, with links that work in the site."""
        top = "../" * _place_of(page).count("/")

        def mend(found: re.Match[str]) -> str:
            words, link = found.groups()
            if link and link.startswith(SERVED_APP):
                return f"[{words}]({top}app/{link.removeprefix(SERVED_APP)}){{.external}}"
            if not link or link.startswith(("http://", "https://", "#")):
                return found[0]
            target, anchor = _target_of(link, page), "".join(link.partition("#")[1:])
            if target not in self.names and not self._add(target):
                return words
            return f"[{words}]({top}{_place_of(target)}{anchor})"

        def offer_examples(block: re.Match[str]) -> str:
            """A visitor cannot start the app with an example, so a link brings it instead."""
            links = " or ".join(
                f"[{name}]({top}app/{_link_with_code(role, file, name)}){{.external}}"
                for command in re.findall("forager app .*", block[1])
                for role, file, name in EXAMPLE_FLAG.findall(command)
            )
            return block[0] + IN_PLACE_OF_A_COMMAND.format(links=links) * bool(links)

        text = CODE_OR_LINK.sub(mend, _file_of(page).read_text("utf-8"))
        return SHELL_BLOCK.sub(offer_examples, text)

    def _add(self, name: str) -> bool:
        """A file that a page links to. Source becomes a page, to be read on a phone too."""
        file, place = _file_of(name), self.folder / _place_of(name)
        if name.startswith("..") or not file.is_file():
            return False
        place.parent.mkdir(parents=True, exist_ok=True)
        if place.suffix == ".md":
            code = _fenced(file.read_text("utf-8"), LANGUAGES.get(file.suffix, "text"))
            write_text(place, f"---\norphan: true\nnosearch: true\n---\n# `{name}`\n\n{code}")
        else:
            shutil.copyfile(file, place)
        return True

    def with_outputs(self, page: str, text: str) -> str:
        outputs = iter(outputs_of(page, [found["code"] for found in PYTHON_BLOCK.finditer(text)]))

        def add(found: re.Match[str]) -> str:
            printed, pictures = next(outputs)
            parts = [found["block"]]
            if printed.strip():
                parts.append(_fenced(f":class: printed\n\n{printed}", "{code-block} text"))
            for picture in pictures:
                name = f"figures/{Path(page).stem}-{picture.name}"
                (self.folder / "figures").mkdir(parents=True, exist_ok=True)
                shutil.copyfile(picture, self.folder / name)
                parts.append(f"![The figure that this code saves](</{name}>)\n")
            if found["picture"] and not pictures:
                parts.append(found["picture"])
            return "\n".join(parts)

        return PYTHON_BLOCK.sub(add, text)

    def home(self, text: str) -> str:
        """The course, with the sidebar: the lessons in its order, and the rest in the README's."""
        lessons = [name for name in self._linked_from(HOME) if "/lessons/" in name]
        listed = reversed(dict.fromkeys(reversed(self._linked_from(ABOUT))))  # its table is last
        rest = dict.fromkeys([*listed, *self.names])
        manual = [name for name in rest if name not in (HOME, ABOUT, *lessons)]
        lessons += [manual.pop(manual.index("docs/homework.md"))]
        title, _, body = text.partition("\n")
        trees = [
            f"```{{toctree}}\n:hidden:\n:caption: {caption}\n\n"
            + "".join(f"{_place_of(name)}\n" for name in dict.fromkeys(names))
            + "```\n"
            for caption, names in {"Lessons": lessons, "Manual": [ABOUT, *manual]}.items()
        ]
        return "\n".join([title, WELCOME, body, *trees])

    def _linked_from(self, page: str) -> list[str]:
        links = LINK.findall(_file_of(page).read_text("utf-8"))
        return [name for _, link in links if (name := _target_of(link, page)) in self.names]
