"""How level-based foraging is trained by default."""

FAST = {
    "brain": "ppo",
    "steps": 1_000_000,
    "worlds": 384,
    "sequence_length": 10,
    "one_hot_action": True,  # with short sight, a forager that searches must keep its direction
    "scale_inputs": True,
    "units": 64,
    "layers": 2,
    "minibatches": 3,
    "learning_rate": 0.01,
    "gamma": 0.9,
    "gae_lambda": 0.9,
    "entropy": 0.08,
    "novelty": 0,
    "reward_scale": 5,
}
