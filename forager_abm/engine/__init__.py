"""A run without Mesa: the world, the brains, the order of a step, and the history."""
