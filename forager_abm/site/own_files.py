"""A teacher's own worlds, brains and checkpoints: the files that the site needs for them."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from forager_abm.core.checkpoints import SHIPPED, Checkpoint, read_checkpoint
from forager_abm.names import WORLDS, world_name
from forager_abm.usercode.loading import (
    FileClass,
    data_read_by,
    find_world,
    load_brain,
    names_a_file,
)


class OwnFiles(NamedTuple):
    worlds: Sequence[str]
    brains: Sequence[str]
    agents: dict[str, Checkpoint]
    files: list[Path]  # the code, what it imports from beside it, and the data that it reads

    def copy_to(self, folder: Path) -> dict[str, str]:
        """Gives the variables that name them to the app, which runs in `folder`."""
        root = os.path.commonpath([Path.cwd().resolve(), *(file.parent for file in self.files)])
        for file in self.files:
            (target := folder / file.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
        for name, agent in self.agents.items():
            agent.save(folder / "agents" / name)

        def moved(name: str) -> str:
            path, _, cls = name.strip().rpartition(":")
            return f"{Path(path).resolve().relative_to(root).as_posix()}:{cls}" if path else name

        return {
            "FORAGER_WORLDS": ",".join(map(moved, self.worlds)),
            "FORAGER_BRAINS": ",".join(map(moved, self.brains)),
            "FORAGER_CHECKPOINTS": ",".join(f"agents/{name}" for name in self.agents),
        }


def own_files(worlds: Sequence[str], brains: Sequence[str], checkpoints: Sequence[str]) -> OwnFiles:
    """Each is loaded here, so that a mistake is reported before any work is done."""
    files: set[Path] = set()
    classes = [*map(find_world, worlds)]
    for name in brains:
        if not names_a_file(name):
            raise ValueError(f"brain: give path/to/file.py:ClassName, not {name!r}")
        load_brain(name)
    for named in map(FileClass.read, filter(names_a_file, map(str.strip, [*worlds, *brains]))):
        paths = [source.path for source in named.program.sources] + data_read_by(named)
        files |= {Path(path).resolve() for path in paths if Path(path).is_file()}
    known = {*WORLDS, *(world_name(base) for cls in classes for base in cls.__mro__)}
    agents: dict[str, Checkpoint] = {}
    for path in checkpoints:
        agent, place = read_checkpoint(path), Path(path).resolve()
        is_in_a_folder = place.is_file() and place.stem in ("brain", "settings")
        name = place.parent.name if is_in_a_folder else place.name.removesuffix(".safetensors")
        if agent.is_table:
            raise ValueError(f"checkpoint {path} holds a Q-table, and the app takes networks")
        if agent.world not in known:
            raise ValueError(f"checkpoint {path} is for {agent.world}: add that with --world")
        if name in agents or name in SHIPPED or "," in name:
            raise ValueError(f"checkpoint {path} needs a name of its own, with no comma: rename it")
        agents[name] = agent
    return OwnFiles(worlds, brains, agents, sorted(files))
