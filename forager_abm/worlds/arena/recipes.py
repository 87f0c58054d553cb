"""The arena's two presets for training."""

FAST = {
    "brain": "ppo",
    "random_starts": True,
    "steps": 800_000,
    "worlds": 64,
    "sequence_length": 8,
    "units": 64,
    "learning_rate": 0.05,
    "value_weight": 0.2,
    "gamma": 0.98,
    "gae_lambda": 0.9,
    "reward_scale": 1 / 30,
}

# From Killian Trouillet's tutorial.
REFERENCE = {
    "brain": "ppo",
    "iterations": 50,
    "worlds": 64,
    "sequence_length": 32,
    "stagger": False,
    "units": 64,
    "layers": 2,
    "activation": "tanh",
    "epochs": 10,
    "minibatches": 32,
    "optimizer": "adam",
    "learning_rate": 3e-4,
    "anneal": False,
    "gamma": 0.99,
    "clip": 0.2,
    "entropy": 0.01,
    "novelty": 0,
    "reward_scale": 1,
}
