"""A `Run` as a Mesa model: `ForagerModel`, its agents, and each world's own model."""
