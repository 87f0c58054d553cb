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

# A lone forager does better at first by eating more. Only long sequences show it the
# cost, which is a bare pasture later.
ALONE = {
    "steps": 3_000_000,
    "worlds": 192,
    "sequence_length": 100,
    "minibatches": 8,
    "gamma": 0.99,
    "gae_lambda": 0.99,
    "entropy": 0.01,
}
