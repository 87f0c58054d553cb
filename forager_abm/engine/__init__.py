"""A run: a world and its brains, cycling. Mesa's models, sweeps and commands all rest on it."""
