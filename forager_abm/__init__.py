"""Reinforcement learning inside an agent-based model."""

from typing import Any

from forager_abm import names

# Each name loads on first use, so that a run without a network never pays for torch.
_PUBLIC = {
    "CompileError": "jit:CompileError",
    "Fitting": "fitting:Fitting",
    "ForagerModel": "models.model:ForagerModel",
    "Learner": "learning.learner:Learner",
    "NoEffectWarning": "models.model:NoEffectWarning",
    "check_brain": "checking:check_brain",
    "check_world": "checking:check_world",
    "compiled": "jit:compiled",
    "fit": "fitting:fit",
    "solve": "solver.solve:solve",
    "sweep": "sweeps:sweep",
    "train": "training.training:train",
} | names.EXPORTS
__all__ = sorted(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return names.load(_PUBLIC[name])


def __dir__() -> list[str]:
    return __all__
