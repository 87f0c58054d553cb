"""Which settings a sweep visits: a full grid, or a sample with its sensitivity indices."""

import math
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np

from forager_abm.sweeps.spec import Range, Spec, kind_as_written

LISTED = "[[settings]]"  # one more axis, whose values each set several parameters

type Setting = dict[str, Any]


class Design:
    """`values` holds each axis's list, or the two ends of a range without a step."""

    size: int

    def __init__(self, spec: Spec, kinds: dict[str, type | None]) -> None:
        """`kinds` says which parameters take whole numbers. None goes by how a range is written."""
        self.spec, self.spans = spec, dict[str, type]()
        self.values: dict[str, list[Any]] = {LISTED: spec.settings} if spec.settings else {}
        for name, axis in spec.vary.items():
            if isinstance(axis, Range) and axis.step is None and spec.design != "grid":
                kind = kinds[name] or kind_as_written(axis.start, axis.to)
                self.spans[name] = kind = float if axis.start % 1 or axis.to % 1 else kind
                self.values[name] = [kind(axis.start), kind(axis.to)]
            else:
                self.values[name] = _listed(name, axis)
        listed = (name for table in spec.settings for name in table)
        self.names = tuple(dict.fromkeys([*listed, *spec.vary]))

    def __getitem__(self, index: int) -> Setting:
        return setting_at(self.point(index))

    def point(self, index: int) -> dict[str, Any]:
        """This setting's value on each axis."""
        raise NotImplementedError

    def begin(self, figures: tuple[str, ...]) -> None:
        """Get ready, now that the sweep has been checked and its runs' figures are known."""

    def hear(self, figures: bytes) -> None:
        """Take in the figures of the next runs."""

    @property
    def known(self) -> int:
        """How many of the settings have been chosen so far."""
        return self.size


def setting_at(point: dict[str, Any]) -> Setting:
    return {**point.get(LISTED, {}), **{name: point[name] for name in point if name != LISTED}}


class FullGrid(Design):
    """Every combination, with the last parameter changing fastest. None is held in memory."""

    def __init__(self, spec: Spec, kinds: dict[str, type | None]) -> None:
        super().__init__(spec, kinds)
        self.size = math.prod(map(len, self.values.values()))

    def point(self, index: int) -> dict[str, Any]:
        point = dict.fromkeys(self.values)
        for name, values in reversed(self.values.items()):
            index, position = divmod(index, len(values))
            point[name] = values[position]
        return point


class Sampled(Design):
    """Points from SALib."""

    def __init__(self, spec: Spec, kinds: dict[str, type | None]) -> None:
        super().__init__(spec, kinds)
        count = len(self.values)
        self.size = (spec.samples or 0) * (count + 2 if spec.design == "sobol" else 1)
        self.problem = {"num_vars": count, "names": list(self.values), "bounds": [[0, 1]] * count}
        self.seed = spec.seed % 2**31 + 1  # SALib takes a seed of 0 for none
        self.points = np.empty((0, count))

    def begin(self, figures: tuple[str, ...]) -> None:
        problem, samples = dict(self.problem), self.spec.samples
        if self.spec.design == "lhs":
            self.points = _salib("sample.latin").sample(problem, samples, seed=self.seed)
        else:
            sample = _salib("sample.sobol").sample
            self.points = sample(problem, samples, calc_second_order=False, seed=self.seed)

    def point(self, index: int) -> dict[str, Any]:
        shares = zip(self.values, self.points[index].tolist(), strict=True)
        return {name: self._value_at(name, share) for name, share in shares}

    def _value_at(self, name: str, share: float) -> Any:
        values = self.values[name]
        if name not in self.spans:
            return values[int(share * len(values))]
        low, high = values
        if self.spans[name] is int:
            return low + int(share * (high - low + 1))
        return rounded(low + share * (high - low), low, high)

    def indices(self, outcomes: np.ndarray) -> Iterator[dict[str, Any]]:
        """For each parameter, its share of the variance in these outcomes of the settings."""
        problem = dict(self.problem)
        if self.spec.design == "lhs":
            harmonics = min(10, len(outcomes) // 8)
            analyze = _salib("analyze.rbd_fast").analyze
            with np.errstate(invalid="ignore"):  # it may find no variance to share out
                found = analyze(problem, self.points, outcomes, M=harmonics, seed=self.seed)
        else:
            analyze = _salib("analyze.sobol").analyze
            found = analyze(problem, outcomes, calc_second_order=False, seed=self.seed)
        for position, name in enumerate(self.values):
            kinds = [kind for kind in ("S1", "S1_conf", "ST", "ST_conf") if kind in found]
            yield {"parameter": name} | {kind: found[kind][position] for kind in kinds}


def rounded(value: float, low: float, high: float) -> float:
    """To digits that a spreadsheet keeps."""
    return min(max(float(f"{value:.10g}"), low), high)


def are_numbers(values: list[Any]) -> bool:
    return all(isinstance(one, int | float | np.number) and type(one) is not bool for one in values)


def _listed(name: str, axis: Range | list[Any]) -> list[Any]:
    try:
        return axis.values() if isinstance(axis, Range) else axis
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _salib(module: str) -> Any:
    try:
        return import_module(f"SALib.{module}")
    except ImportError:
        raise ImportError('this design needs SALib: pip install ".[sensitivity]"') from None
