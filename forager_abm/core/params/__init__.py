"""Every parameter, declared once. Flags, sliders, sweeps and the reference page come from here."""

from forager_abm.core.params.declaring import Params, Seed, choose_seed, of_world
from forager_abm.core.params.runs import WORLDS, GridParams, PatchParams, RunParams

__all__ = [
    "WORLDS",
    "GridParams",
    "Params",
    "PatchParams",
    "RunParams",
    "Seed",
    "choose_seed",
    "of_world",
]
