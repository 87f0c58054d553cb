"""The course and the app as a static site, which needs no server and no install."""

from forager_abm.site.building import build_site

__all__ = ["build_site"]
