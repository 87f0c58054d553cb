"""Many runs, to CSV."""

from forager_abm.sweeps.running import FailedRunsError, sweep, sweep_to_csv

__all__ = ["FailedRunsError", "sweep", "sweep_to_csv"]
