"""The few settings on which a whole sweep is checked before it starts."""

import math
import random
from collections.abc import Iterator
from itertools import cycle, islice, product
from typing import Any

from forager_abm.sweeps.designs import LISTED, Design, Setting, are_numbers, setting_at
from forager_abm.sweeps.recipe import label


def refuse_repeats(design: Design) -> None:
    for name, values in design.values.items():
        if name == LISTED:
            values = [sorted(table.items(), key=lambda item: item[0]) for table in values]
        if name not in design.spans and len(set(map(label, values))) < len(values):
            raise ValueError(f"{name} lists one value twice")


def singles(axes: dict[str, list[Any]]) -> Iterator[Setting]:
    """A setting with each value of each axis."""
    first = {name: values[0] for name, values in axes.items()}
    yield setting_at(first)
    for name, values in axes.items():
        yield from (setting_at(first | {name: value}) for value in values[1:])


def extremes(design: Design) -> dict[str, list[Any]]:
    """The axes with all their choices, but only the least and the most of their numbers."""
    return {
        name: sorted({min(values), max(values)}) if are_numbers(values) else values
        for name, values in design.values.items()
    }


def choice_count(design: Design) -> int:
    return math.prod(len(values) for values in design.values.values() if not are_numbers(values))


def corners(design: Design, most: int) -> Iterator[Setting]:
    """Where values can be wrong together: every combination of the extremes.

    If those are too many, each combination of choices in turn, with numbers picked by lot.
    """
    axes, lot = extremes(design), random.Random(0)
    if math.prod(map(len, axes.values())) <= most:
        combined = axes
    else:
        combined = {name: values for name, values in axes.items() if not are_numbers(values)}
    points = (dict(zip(combined, point, strict=True)) for point in product(*combined.values()))
    for point in points if combined is axes else islice(cycle(points), most):
        yield setting_at({name: lot.choice(values) for name, values in axes.items()} | point)
