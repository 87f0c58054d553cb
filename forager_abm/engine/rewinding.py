"""Runs one setting on many seeds, but makes and packs its world and its brains only once."""

from forager_abm.core.draws import stream, stream_seed
from forager_abm.engine.run import Run
from forager_abm.jit.packing import Bookmark, Packed

MOST_BYTES = 1_000_000  # beyond that, to copy the arrays takes longer than to make new ones


class Rewinder:
    """Takes a compiled run back to how it was made, and gives its streams another seed."""

    def __init__(self, run: Run) -> None:
        self.run, self.call = run, run.caller()
        self.start = Bookmark(self.call.packed)

    def finished_run(self, seed: int) -> Run:
        """The same, bit for bit, as a new run with this seed. It lasts until the next call."""
        self.start.go_back()
        self.run.seed = seed
        for number, rng in enumerate(self.run.streams):
            type(rng.bit_generator).__init__(rng.bit_generator, stream_seed(seed, number))
        self.run.advance_by(self.call)
        return self.run


def can_rewind(run: Run) -> bool:
    """Whether a run that was just made would have been the same with any seed.

    Nothing tells that of a user's class, so its `__init__` runs for each seed.
    """
    if not (run.is_exact and run.compiles):
        return False
    unused = (stream(run.seed, number).bit_generator.state for number in range(len(run.streams)))
    if any(
        rng.bit_generator.state != state for rng, state in zip(run.streams, unused, strict=True)
    ):
        return False
    return sum(array.nbytes for array in Packed(run.cycle).writeable_arrays()) <= MOST_BYTES
