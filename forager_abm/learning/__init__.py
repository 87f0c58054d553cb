"""`Learner`: the same brains, for the agents of any Mesa model. Start with `learner.py`."""
