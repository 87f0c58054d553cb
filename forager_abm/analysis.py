"""`Study` gives the analyses' tables, and `analyze` also draws them."""

from forager_abm import names

Study, analyze = names.load(names.EXPORTS["Study"]), names.load(names.EXPORTS["analyze"])
