"""The two forms of a forager's features. `items` and `foragers` have a row for each thing."""

import numpy as np

ROW, COLUMN, LEVEL = range(3)
ITEMS_SEEN, OTHERS_SEEN, PER_THING = 5, 3, 4
FIRST_ITEM = 3
FIRST_OTHER = FIRST_ITEM + ITEMS_SEEN * PER_THING
RELATIVE_FEATURES = FIRST_OTHER + OTHERS_SEEN * PER_THING
UNSEEN = 2**62  # a rank


def distance(things: np.ndarray, index: int, row: int, column: int) -> int:
    """In moves, if nothing is in the way."""
    return int(abs(things[index, ROW] - row) + abs(things[index, COLUMN] - column))


def is_seen(things: np.ndarray, index: int, row: int, column: int, sight: int) -> bool:
    reach = max(abs(things[index, ROW] - row), abs(things[index, COLUMN] - column))
    return bool(things[index, LEVEL] > 0 and reach <= sight)


def take_lowest(ranks: np.ndarray, count: int) -> int:
    """Which of the first `count` ranks is lowest, or -1 if none is left. That one is struck out."""
    lowest = 0
    for index in range(1, count):
        if ranks[index] < ranks[lowest]:
            lowest = index
    if ranks[lowest] >= UNSEEN:
        return -1
    ranks[lowest] = UNSEEN
    return lowest


def relative_view(
    items: np.ndarray,
    foragers: np.ndarray,
    forager: int,
    size: int,
    sight: int,
    ranks: np.ndarray,
    senses: np.ndarray,
) -> None:
    """Its own place and level, then five items, then the three nearest others.

    The first item is the one nearest to all the foragers that it sees, itself included. So those
    who see one another list the items in the same order, which helps them to agree on one.
    """
    row, column = foragers[forager, ROW], foragers[forager, COLUMN]
    senses.fill(0)
    senses[ROW], senses[COLUMN] = 2 * row / (size - 1) - 1, 2 * column / (size - 1) - 1
    senses[LEVEL] = foragers[forager, LEVEL] - 1

    for item in range(len(items)):
        ranks[item] = 0 if is_seen(items, item, row, column, sight) else UNSEEN
    for other in range(len(foragers)):
        if is_seen(foragers, other, row, column, sight):
            for item in range(len(items)):
                ranks[item] += distance(items, item, foragers[other, ROW], foragers[other, COLUMN])
    describe(items, ranks, row, column, senses[FIRST_ITEM:FIRST_OTHER])

    for other in range(len(foragers)):
        is_company = other != forager and is_seen(foragers, other, row, column, sight)
        ranks[other] = distance(foragers, other, row, column) if is_company else UNSEEN
    describe(foragers, ranks, row, column, senses[FIRST_OTHER:])


def describe(
    things: np.ndarray, ranks: np.ndarray, row: int, column: int, senses: np.ndarray
) -> None:
    """Lowest rank first: how far down and across each lies, how near it is, and its level."""
    for first in range(0, len(senses), PER_THING):
        index = take_lowest(ranks, len(things))
        if index < 0:
            return
        down, across = things[index, ROW] - row, things[index, COLUMN] - column
        senses[first], senses[first + 1] = down / (abs(down) + 2), across / (abs(across) + 2)
        senses[first + 2] = 1 / max(abs(down) + abs(across), 1)
        senses[first + 3] = things[index, LEVEL] / 2


def reference_view(
    items: np.ndarray, foragers: np.ndarray, forager: int, sight: int, senses: np.ndarray
) -> None:
    """lbforaging's: (row, column, level) of the items, itself and the others, or (-1, -1, 0).

    Places count from the top left of the part of the field that it sees. As in that package,
    foragers are seen up to twice the sight from that corner, even where an edge has moved it.
    """
    row, column = foragers[forager, ROW], foragers[forager, COLUMN]
    top, left = max(row - sight, 0), max(column - sight, 0)
    for index in range(len(senses)):
        senses[index] = 0 if index % 3 == LEVEL else -1
    slot = 0
    for item in range(len(items)):
        if is_seen(items, item, row, column, sight):
            note(items, item, top, left, senses, slot)
            slot += 1
    note(foragers, forager, top, left, senses, len(items))
    slot = len(items) + 1
    for other in range(len(foragers)):
        if other != forager and is_seen(foragers, other, top + sight, left + sight, sight):
            note(foragers, other, top, left, senses, slot)
            slot += 1


def note(
    things: np.ndarray, index: int, top: int, left: int, senses: np.ndarray, slot: int
) -> None:
    senses[3 * slot + ROW] = things[index, ROW] - top
    senses[3 * slot + COLUMN] = things[index, COLUMN] - left
    senses[3 * slot + LEVEL] = things[index, LEVEL]
