"""Fitting brains to the choices of people, animals or other brains."""

from forager_abm.fitting.fits import Fitting, fit

__all__ = ["Fitting", "fit"]
