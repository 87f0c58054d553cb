"""The learners and the baselines. They know nothing of the worlds' rules or of Mesa."""
