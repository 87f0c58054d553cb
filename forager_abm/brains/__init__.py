"""The learners and the baselines: one plain class in each file. They know no world, and no Mesa."""
