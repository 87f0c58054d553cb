"""Reinforcement learning inside an agent-based model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from forager_abm.analysis import analyze
    from forager_abm.core.solving.optimum import solve
    from forager_abm.models.grid import GridModel
    from forager_abm.models.patches import PatchModel
    from forager_abm.training.training import train
    from forager_abm.sweeps import sweep

__all__ = ["GridModel", "PatchModel", "analyze", "solve", "sweep", "train"]

# Each name loads on first use, so that a grid run never pays for torch.
_MODULES = {
    "GridModel": "models.grid",
    "PatchModel": "models.patches",
    "analyze": "analysis",
    "solve": "engine.optimum",
    "sweep": "sweeps",
    "train": "neural.training",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
