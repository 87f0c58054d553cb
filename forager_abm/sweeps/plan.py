"""A sweep that has been checked as a whole, and can be cut into chunks of runs."""

import copy
import os
import warnings
from pathlib import Path
from pkgutil import resolve_name
from typing import Self

from forager_abm.core.draws import first_seed
from forager_abm.sweeps.chunks import Chunk
from forager_abm.sweeps.data_files import DataFiles
from forager_abm.sweeps.designs import Design, FullGrid, Setting
from forager_abm.sweeps.fingerprints import fingerprint
from forager_abm.sweeps.named_files import with_hand_ins
from forager_abm.sweeps.recipe import Recipe
from forager_abm.sweeps.rows import KEYS
from forager_abm.sweeps.spec import MAX_RUNS, Spec
from forager_abm.sweeps.trials import refuse_repeats
from forager_abm.usercode.loading import data_read_by

MAX_ROWS = 2_000_000_000
# Each loads on first use, since Mesa and Optuna take a while to import.
RECIPES = {"world": "world_recipe:WorldRecipe", "model": "model_recipe:ModelRecipe"}
DESIGNS = {
    "grid": "designs:FullGrid",
    "lhs": "designs:Sampled",
    "sobol": "designs:Sampled",
    "search": "searching:Search",
}


class Plan:
    """Run number n is replicate `n % replicates` of setting `n // replicates`."""

    def __init__(self, given: Spec, folder: Path) -> None:
        self.environment = dict(os.environ)  # before any of the user's code could change it
        subject = "world" if given.model is None else "model"
        spec = with_hand_ins(given, folder)
        in_subprocess = spec is not given or spec.timeout is not None
        self.recipe: Recipe = _load(RECIPES[subject])(spec, folder, in_subprocess)
        self.spec = spec = spec.renamed({name: self.recipe.spelling(name) for name in spec.names()})
        self.recipe.fixed = spec.fixed
        self.design: Design = _load(DESIGNS[spec.design])(spec, self.recipe.kinds)
        if self.runs > MAX_RUNS:
            raise ValueError(
                f"{self.design.size:,} settings times {spec.replicates:,} replicates is "
                f"{self.runs:,} runs, past the limit of {MAX_RUNS:,}"
            )
        refuse_repeats(self.design)
        self.forecast = self.recipe.check(spec, self.design, folder)
        if (rows := self.forecast.rows * self.runs) > MAX_ROWS:
            raise ValueError(f"the runs would write {rows:,} rows, past the limit of {MAX_ROWS:,}")
        columns = {*KEYS, *self.recipe.outputs, *self.recipe.agent_outputs}
        for name in columns.intersection(self.design.names):
            raise ValueError(f"{name} cannot be varied, as the rows have such a column: rename it")
        self.design.begin(self.recipe.figures)
        self.fingerprint = fingerprint(spec, subject, self.recipe, self.design)
        self.seeds_repeat, self.data_files = True, DataFiles(folder)
        if self.recipe.runs_users_code:
            self._note_data_files()
        self.first_seed = first_seed(spec.seed)
        for text, category in self.forecast.warnings:
            warnings.warn(text, category, stacklevel=1)

    def _note_data_files(self) -> None:
        """Those that parameters name, or that the named files read as they were loaded."""
        spec, recipe = self.spec, self.recipe
        for name in spec.names():
            self.data_files.note_named(list(spec.values_of(name)))
        for thing in (recipe.subject, *recipe.files.values()):
            self.data_files.note(dict.fromkeys(data_read_by(thing), True))

    @property
    def runs(self) -> int:
        return self.design.size * self.spec.replicates

    @property
    def keys(self) -> tuple[str, ...]:
        """The columns that say which run a row is from."""
        return *KEYS, *self.design.names

    def labels(self, index: int) -> list[str]:
        return self.recipe.labels(self.design[index], self.design.names)

    def chunk(self, start: int, stop: int) -> Chunk:
        replicates, names = self.spec.replicates, self.design.names
        settings = [
            self.design[n] for n in range(start // replicates, (stop - 1) // replicates + 1)
        ]
        return Chunk(self.recipe, range(start, stop), settings, names, replicates, self.first_seed)

    def on_fresh_seeds(self, setting: Setting, replicates: int) -> Self:
        """A plan for one setting, with seeds that this one has not used."""
        other = copy.copy(self)
        changes = {"settings": [setting], "vary": {}, "replicates": replicates}
        other.spec = self.spec.model_copy(update=changes)
        other.design, other.first_seed = (
            FullGrid(other.spec, {}),
            self.first_seed + self.spec.replicates,
        )
        return other


def _load(entry: str) -> type:
    return resolve_name(f"{__package__}.{entry}")  # type: ignore[no-any-return]
