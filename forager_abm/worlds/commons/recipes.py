"""How the commons is trained by default."""

FAST = {
    "brain": "ppo",
    "steps": 1_000_000,
    "worlds": 96,
    "sequence_length": 40,
    "units": 64,
    "minibatches": 4,
    "learning_rate": 0.01,
    "value_weight": 0.1,
    "gamma": 0.997,
    "gae_lambda": 0.9,
    "entropy": 0.002,
    "novelty": 0,
    "reward_scale": 1,
}

# A lone forager first learns to eat everything, and needs these to unlearn that.
ALONE = {"steps": 2_500_000, "gamma": 0.99, "gae_lambda": 0.95, "entropy": 0.01}
