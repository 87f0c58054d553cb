"""The network's kernels run as array operations in a browser, and as loops when compiled."""

import copy

import numpy as np
import pytest

from forager_abm.brains import q_network


def trained(network):
    rng = np.random.default_rng(1)
    for _ in range(20):
        features = rng.normal(size=5) * (rng.random(5) < 0.7)
        network.aim(features, int(rng.integers(3)), rng.normal())
        network.descend(0.01)
    return np.append(network.first.weights, network.second.weights)


@pytest.mark.parametrize(("name", "rounding"), [("forward", 0), ("backward", 0), ("adam", 1e-14)])
def test_a_kernel_gives_the_same_weights_without_the_compiler(monkeypatch, name, rounding):
    network = q_network.QNetwork(5, 8, 3, np.random.default_rng(0))
    expected = trained(copy.deepcopy(network))
    monkeypatch.setattr(q_network, name, getattr(q_network, name).kernel)
    assert np.abs(trained(network) - expected).max() <= rounding
