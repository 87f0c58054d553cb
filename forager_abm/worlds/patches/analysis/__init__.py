"""The patch task's analyses: `Study` gives the tables, and `analyze` also draws them."""

from forager_abm.worlds.patches.analysis.report import analyze
from forager_abm.worlds.patches.analysis.study import Study

__all__ = ["Study", "analyze"]
