"""Pictures of a run: what a brain has learnt, and a movie of how it came to."""
