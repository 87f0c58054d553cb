"""GAMA's Smart Forager grid. To change one of its rules, subclass `Grid`."""

from forager_abm.worlds.grid.rules import DOWN, LEFT, RIGHT, UP, Grid

__all__ = ["DOWN", "LEFT", "RIGHT", "UP", "Grid"]
