"""Three learning rates under Mesa's own `batch_run`, ten episodes to a step, written to CSV.

    python batch_runs/mesa_batch_run.py [results/batch_run.csv]
    forager plot results/batch_run.csv

`forager sweep` gives the same runs, and adds summaries, resuming and clusters.
"""

import sys

import mesa
import pandas as pd

from forager_abm import GridModel
from forager_abm.files import refuse_to_overwrite, write_text

if __name__ == "__main__":
    out = sys.argv[1] if len(sys.argv) > 1 else "results/batch_run.csv"
    try:
        refuse_to_overwrite(out, force=False)
    except FileExistsError:
        sys.exit(f"{out} already exists: give another name")
    rows = mesa.batch_run(
        GridModel,
        {"alpha": [0.05, 0.1, 0.5], "episodes_per_step": 10},
        rng=[1, 2, 3],  # the seeds go here, never among the parameters
        max_steps=50,
        data_collection_period=1,  # a row for every step
    )
    write_text(out, pd.DataFrame(rows).to_csv(index=False, lineterminator="\n"))
    print(f"Wrote {len(rows)} rows to {out}")
