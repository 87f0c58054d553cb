"""Writes reference.md from the declarations: python docs/make_reference.py"""

import contextlib
import io
import os
from pathlib import Path
from typing import Literal, get_args, get_origin
from unittest import mock

from forager_abm import names
from forager_abm.analysis.params import AnalysisParams
from forager_abm.cli import app
from forager_abm.fitting.spec import FitSpec
from forager_abm.params.composing import params_class
from forager_abm.params.keywords import keywords_of
from forager_abm.params.runs import RunParams
from forager_abm.sweeps.spec import Spec
from forager_abm.training.params import Training, training_class
from forager_abm.usercode.loading import brain_names, find_brain, find_world
from forager_abm.worlds.maps import BUILT_IN
from forager_abm.worlds.patches.params import PatchTask

PAGE = Path(__file__).with_name("reference.md")
COMMANDS = ("app", "site", "run grid", "solve", "train patches", "analyze", "sweep", "plot", "fit")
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
    with (
        contextlib.redirect_stdout(io.StringIO()) as printed,
        mock.patch.dict(os.environ, COLUMNS="100"),
    ):
        app([*command.split(), "--help"])
    text = printed.getvalue().split("╭─ Settings")[0]
    return "\n".join(["```text", *map(str.rstrip, text.strip().splitlines()), "```"])


def world_section(name):
    kind = params_class(find_world(name), RunParams)
    usual = RunParams.model_fields
    own = [
        key
        for key, field in kind.model_fields.items()
        if key in ("brain", *kind.task_names) or field.default != usual[key].default
    ]
    return f"## The {name} world\n\n{table(kind, own)}"


def brain_sections():
    """Those that have keywords of their own."""
    suited = {
        brain: world for world in map(find_world, names.WORLDS) for brain in brain_names(world)
    }
    owners, kinds = {}, {}
    for name, world in suited.items():
        brain = find_brain(name, world)
        kinds[name] = params_class(world, RunParams, (brain,))
        for keyword in keywords_of(brain):
            owners.setdefault((keyword, kinds[name].model_fields[keyword].description), []).append(
                name
            )
    for group in dict.fromkeys(map(tuple, owners.values())):
        yield f"### With {', '.join(f'`{name}`' for name in group)}"
        yield table(
            kinds[group[0]], [key for (key, _), its in owners.items() if its == list(group)]
        )


def page():
    presets = {f"fast in {name}": training_class(name)() for name in names.WORLDS}
    presets["reference"] = training_class(names.DEFAULT_WORLD_TO_TRAIN)(preset="reference")
    maps = "\n".join(
        f"| `{name}` | {', '.join(f'`{key}` {value}' for key, value in settings.items())} |"
        for name, settings in BUILT_IN.items()
    )
    sections = [
        "# Reference",
        "Made from the declarations by `python docs/make_reference.py`. Each name is a keyword in "
        "Python, a key in a sweep file, and a flag with hyphens: `obs_std` is `--obs-std`.",
        "## Every run",
        table(RunParams, RunParams.model_fields.keys() - {"brain"}),
        *brain_sections(),
        *map(world_section, names.WORLDS),
        "## Built-in maps",
        f"| Map | Settings that it brings, unless you give others |\n|---|---|\n{maps}",
        "## Training",
        "Training also takes its world's parameters. A world of your own starts from the grid's "
        "defaults, and [its shape changes some](training.md#the-defaults-for-your-world). "
        "Where `iterations` is set, `steps` is unused.",
        table(Training, Training.model_fields.keys() - {"max_steps_per_episode"}, **presets),
        "## Analysis",
        "It also takes the patches' parameters, other than the noise.",
        table(AnalysisParams, AnalysisParams.model_fields.keys() - PatchTask.model_fields.keys()),
        "## Sweep files",
        table(Spec),
        "## Fits",
        "The keywords of `fit` and `Fitting`, and the keys of a fit file.",
        table(FitSpec),
        "## Commands",
        "`run`, `solve`, `train` and `analyze` also take the flags above.",
        *map(help_for, COMMANDS),
    ]
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
