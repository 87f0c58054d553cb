"""Deals a fit's parameters to the brains that use them, and refuses one that none does."""

from itertools import product

import numpy as np

from forager_abm.fitting.choices import Subject
from forager_abm.fitting.likelihood import OF_A_RUN, Candidate
from forager_abm.fitting.searching import Box
from forager_abm.fitting.spec import FitSpec
from forager_abm.names import did_you_mean

PROBES = 4  # points at which a parameter is moved, to see whether it matters
NO_EFFECT = "it changes the chance of no choice in the data"


def boxes_for(
    candidates: list[Candidate], spec: FitSpec, subjects: list[Subject]
) -> dict[Candidate, Box]:
    """What is searched for each brain. Only those parameters count in its AIC and BIC."""
    _check_names(candidates, spec)
    boxes = {one: _box_for(one, spec, subjects) for one in candidates}
    unused = {one: one.unused(subjects[0], box.middle) for one, box in boxes.items()}
    for name in (*spec.vary, *spec.fixed):
        having = [one for one in candidates if name in one.names]
        if name in spec.vary:
            is_used = any(name in boxes[one].bounds for one in having)
        else:
            is_used = any(name not in unused[one] for one in having)
        if not is_used:
            reason = unused[having[0]].get(name, NO_EFFECT)
            raise ValueError(f"{name} would have no effect: {reason}")
    return boxes


def _check_names(candidates: list[Candidate], spec: FitSpec) -> None:
    known = dict.fromkeys(name for one in candidates for name in one.names)
    for name in (*spec.vary, *spec.fixed):
        if name in OF_A_RUN:
            raise ValueError(f"{name} belongs to a run, and has no part in a fit")
        if name not in known:
            brains = " or ".join(one.name for one in candidates)
            raise ValueError(f"{brains} has no parameter {name}{did_you_mean(name, known)}")


def _box_for(candidate: Candidate, spec: FitSpec, subjects: list[Subject]) -> Box:
    """The parameters that are seen to change its likelihood."""
    box = Box({name: bounds for name, bounds in spec.vary.items() if name in candidate.names})
    points = list(map(box.values, box.spread(PROBES, np.random.default_rng(0)).tolist()))
    size = len(box.bounds)
    for values in (box.values([0] * size), box.values([1] * size), *points):
        candidate.params.but(**values)  # which refuses a bound or a fraction that it cannot take

    def matters(name: str) -> bool:
        for subject, values in product(subjects, points):
            here, _ = candidate.evaluate(subject, values)
            moved = (values | {name: bound} for bound in box.bounds[name])
            if any(candidate.evaluate(subject, there)[0] != here for there in moved):
                return True
        return False

    return Box({name: bounds for name, bounds in box.bounds.items() if matters(name)})
