"""The web app, and its board for notebooks. `visit.Visit.answer` is its one entrance."""

from typing import Any

__all__ = ["show"]


def show(model: Any) -> Any:
    """A live board for a notebook. Its buttons drive this very model."""
    from forager_abm.ui.hosts.notebook import Board  # only a notebook needs anywidget

    return Board(model)
