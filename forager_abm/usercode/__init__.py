"""A user's code: loading it, starting it afresh for each run, and naming its faults."""
