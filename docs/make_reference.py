"""Writes reference.md from the declarations: python docs/make_reference.py"""

import io
from pathlib import Path
from typing import Literal, get_args, get_origin

from rich.console import Console

from forager_abm.cli import app
from forager_abm.core.params import GridParams, PatchParams
from forager_abm.core.params.tasks import GridTask, PatchTask
from forager_abm.sweeps.spec import Spec
from forager_abm.training.params import GridTraining, PatchTraining, Training
from forager_abm.worlds.grid.maps import BUILT_IN
from forager_abm.worlds.patches.analysis.params import AnalysisParams

PAGE = Path(__file__).with_name("reference.md")
COMMANDS = ("app", "run grid", "solve", "train patches", "analyze", "sweep", "plot")
SIGNS = {"ge": "≥", "gt": ">", "le": "≤"}


def allowed(field):
    if get_origin(field.annotation) is Literal:
        return ", ".join(map(str, get_args(field.annotation)))
    limits = (
        (sign, getattr(note, key, None)) for note in field.metadata for key, sign in SIGNS.items()
    )
    return ", ".join(f"{sign} {limit:,}" for sign, limit in limits if limit is not None)


def shown(value):
    return "unset" if value is None else f"`{value}`"


def table(kind, names=None, **defaults):
    """`defaults` gives a column for each named set of parameters, in place of the declared one."""
    lines = [["Name", *(defaults or ["Default"]), "Range", "Meaning"]]
    lines.append(["---"] * len(lines[0]))
    for name, field in kind.model_fields.items():
        if names is None or name in names:
            values = [shown(getattr(params, name)) for params in defaults.values()]
            default = "required" if field.is_required() else shown(field.default)
            lines.append([f"`{name}`", *(values or [default]), allowed(field), field.description])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def help_for(command):
    """A command's help, without the flags that the tables already list."""
    console = Console(file=io.StringIO(), width=100, color_system=None, legacy_windows=False)
    app.help_print(command.split(), console=console)
    text = console.file.getvalue().split("╭─ Settings")[0]
    return "\n".join(["```text", *map(str.rstrip, text.strip().splitlines()), "```"])


def page():
    particular = {*GridTask.model_fields, *PatchTask.model_fields, "brain", "gamma"}
    presets = {"fast": PatchTraining(), "fast on the grid": GridTraining()}
    presets["reference"] = PatchTraining(preset="reference")
    maps = "\n".join(
        f"| `{name}` | {', '.join(f'`{key}` {value}' for key, value in settings.items())} |"
        for name, settings in BUILT_IN.items()
    )
    sections = [
        "# Reference",
        "Made from the declarations by `python docs/make_reference.py`. Each name is a keyword in "
        "Python, a key in a sweep file, and a flag with hyphens: `obs_std` is `--obs-std`.",
        "## Both worlds",
        table(GridParams, GridParams.model_fields.keys() - particular),
        "## The grid",
        table(GridParams, particular),
        f"| Built-in map | Settings that it brings, unless you give others |\n|---|---|\n{maps}",
        "## The patches",
        table(PatchParams, particular),
        "## Training",
        "Training also takes its world's parameters. Where `iterations` is set, `steps` is unused.",
        table(PatchTraining, Training.model_fields.keys() - {"max_steps_per_episode"}, **presets),
        "## Analysis",
        table(AnalysisParams),
        "## Sweep files",
        table(Spec),
        "## Commands",
        "`run`, `solve`, `train` and `analyze` also take the flags above. `run patches` has the "
        "options of `run grid`, and `train grid` those of `train patches`.",
        *map(help_for, COMMANDS),
    ]
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
