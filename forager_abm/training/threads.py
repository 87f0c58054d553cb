"""torch's settings belong to the whole process, so they are borrowed and put back."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def threads(count: int) -> Iterator[None]:
    """0 leaves them as they are."""
    before = torch.get_num_threads()
    torch.set_num_threads(count or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def inside_a_model() -> Iterator[None]:
    """One thread, as more only slow a small network. The model's own use of torch is untouched."""
    with threads(1), torch.enable_grad(), torch.random.fork_rng([]):
        yield
