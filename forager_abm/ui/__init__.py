"""The web app, and its board for notebooks."""

from forager_abm.ui.board import show

__all__ = ["show"]
