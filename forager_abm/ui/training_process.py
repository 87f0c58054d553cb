"""The process that `Trainer` starts: it prints each row of the log, and saves the brain."""

import json
import sys

from forager_abm.neural.training import train

if __name__ == "__main__":
    folder, settings = sys.argv[1:]
    trained = train(
        progress=False,
        on_iteration=lambda row: print(json.dumps(row), flush=True),
        **json.loads(settings),
    )
    trained.checkpoint.save(folder)
