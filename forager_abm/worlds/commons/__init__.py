"""A tragedy of the commons that is learnt. To change one of its rules, subclass `Commons`."""

from forager_abm.worlds.commons.rules import Commons

__all__ = ["Commons"]
