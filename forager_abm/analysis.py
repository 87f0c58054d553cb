"""`Study` gives the analyses' tables, and `analyze` also draws them."""

from forager_abm import Study, analyze

__all__ = ["Study", "analyze"]
