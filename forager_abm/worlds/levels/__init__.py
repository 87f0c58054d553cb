"""Level-based foraging, the benchmark of cooperation. To change a rule, subclass `Levels`."""

from forager_abm.worlds.levels.rules import Levels

__all__ = ["Levels"]
