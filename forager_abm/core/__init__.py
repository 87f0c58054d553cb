"""What every world and brain rests on: the protocols, the cycle and the bridge to numba."""
