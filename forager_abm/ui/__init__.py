"""The web app, and its board for notebooks."""

from forager_abm.ui.hosts.notebook import show

__all__ = ["show"]
