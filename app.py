"""The web app: `solara run app.py`."""

from forager_abm.ui.hosts.solara_page import Page

__all__ = ["Page"]
