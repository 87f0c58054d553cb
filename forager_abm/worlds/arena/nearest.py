"""Finds the nearest of many points. They are sorted by x, so most can be skipped."""

import numpy as np


def sort_by_x(points: np.ndarray, by_x: np.ndarray) -> None:
    """An insertion sort, which is quick since few foragers pass one another in a step."""
    for first_rank in range(1, len(by_x)):
        point, rank = by_x[first_rank], first_rank
        while rank > 0 and points[by_x[rank - 1], 0] > points[point, 0]:
            by_x[rank] = by_x[rank - 1]
            rank -= 1
        by_x[rank] = point


def nearest(points: np.ndarray, by_x: np.ndarray, x: float, y: float, other_than: int) -> int:
    """The index of the point nearest to (x, y). A tie at a distance above 0 goes to the first."""
    low, high = 0, len(by_x)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if points[by_x[middle], 0] < x else (low, middle)
    found, least = 0, np.inf
    for rank, way in ((low, 1), (low - 1, -1)):
        while 0 <= rank < len(by_x) and least > 0:
            point = by_x[rank]
            dx, dy = points[point, 0] - x, points[point, 1] - y
            if dx * dx > least:
                break
            square = dx * dx + dy * dy
            if point != other_than and (square < least or (square == least and point < found)):
                found, least = point, square
            rank += way
    return found
