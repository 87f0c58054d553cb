"""The web app: `solara run app.py`."""

from forager_abm.ui.page import Page

__all__ = ["Page"]
