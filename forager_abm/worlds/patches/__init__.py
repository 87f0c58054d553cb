"""The three-patch timing task. To change one of its rules, subclass `Patches`."""

from forager_abm.worlds.patches.rules import Patches

__all__ = ["Patches"]
