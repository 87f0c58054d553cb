"""The analyses of the patch task. `Study` gives their tables, and `analyze` also draws them."""

from typing import Any

import forager_abm

__all__ = ["Study", "analyze"]


def __getattr__(name: str) -> Any:
    """Each loads on first use, since it needs pandas and scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(forager_abm, name)
