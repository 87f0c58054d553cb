"""The continuous world of GAMA's Smart Forager. To change one of its rules, subclass `Arena`."""

from forager_abm.worlds.arena.rules import Arena

__all__ = ["Arena"]
