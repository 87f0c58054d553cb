"""The published agent's figures, from the notebooks of github.com/panosalef/foragingAgent_deepRL.

The slopes and the shares were read off their plots.
"""

NOISE_LEVELS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.2, 1.4, 1.6, 1.8, 2.0)
_REWARDS = (0.430, 0.410, 0.378, 0.351, 0.326, 0.305, 0.287, 0.274, 0.263, 0.254, 0.246)

AGAINST_NOISE = {
    "reward_per_step": dict(zip(NOISE_LEVELS, _REWARDS, strict=True)),
    "share_rewarded": {0.0: 0.91, 2.0: 0.62},
    "interval_slope": {0.0: 0.94, 1.2: 0.8, 2.0: 0.56},
}
DECODING_R2 = 0.883  # at noise 0.6, scored on the data that it was fitted to
ERROR_CORRELATIONS = {"fast": 0.33, "middle": 0.51, "slow": 0.64}
