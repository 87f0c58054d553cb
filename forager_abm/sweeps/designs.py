"""Which settings a sweep visits: a full grid, or a sample with its sensitivity indices."""

import math
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np

from forager_abm.sweeps.spec import Range, Spec


class FullGrid:
    """Every combination, with the last parameter changing fastest. None is held in memory."""

    def __init__(self, spec: Spec) -> None:
        self.values = {name: _listed(name, axis) for name, axis in spec.vary.items()}
        self.size = math.prod(map(len, self.values.values()))

    def __getitem__(self, index: int) -> dict[str, Any]:
        setting = dict.fromkeys(self.values)
        for name, values in reversed(self.values.items()):
            index, position = divmod(index, len(values))
            setting[name] = values[position]
        return setting

    def part(self, first: int, last: int) -> list[dict[str, Any]]:
        return [self[index] for index in range(first, last + 1)]


class Sampled(FullGrid):
    """Points from SALib. `values` holds each list, or the two ends of a range without a step."""

    def __init__(self, spec: Spec, whole_numbers: set[str]) -> None:
        self.spec, self.values, self.spans = spec, {}, {}
        for name, axis in spec.vary.items():
            if isinstance(axis, Range) and axis.step is None:
                self.spans[name] = kind = int if name in whole_numbers else float
                self.values[name] = [kind(axis.start), kind(axis.to)]
            else:
                self.values[name] = _listed(name, axis)
        count = len(self.values)
        self.size = (spec.samples or 0) * (count + 2 if spec.design == "sobol" else 1)
        self.problem = {"num_vars": count, "names": list(self.values), "bounds": [[0, 1]] * count}
        self.seed = spec.seed % 2**31 + 1  # SALib takes a seed of 0 for none
        self.points = np.empty((0, count))

    def draw(self) -> None:
        problem, samples = dict(self.problem), self.spec.samples
        if self.spec.design == "lhs":
            self.points = _salib("sample.latin").sample(problem, samples, seed=self.seed)
        else:
            sample = _salib("sample.sobol").sample
            self.points = sample(problem, samples, calc_second_order=False, seed=self.seed)

    def __getitem__(self, index: int) -> dict[str, Any]:
        point = zip(self.values, self.points[index].tolist(), strict=True)
        return {name: self._value_at(name, share) for name, share in point}

    def _value_at(self, name: str, share: float) -> Any:
        values = self.values[name]
        if name not in self.spans:
            return values[int(share * len(values))]
        low, high = values
        if self.spans[name] is int:
            return low + int(share * (high - low + 1))
        return min(max(float(f"{low + share * (high - low):.10g}"), low), high)

    def indices(self, outcomes: np.ndarray) -> Iterator[dict[str, Any]]:
        """For each parameter, its share of the variance in these outcomes of the settings."""
        problem = dict(self.problem)
        if self.spec.design == "lhs":
            harmonics = min(10, len(outcomes) // 8)
            analyze = _salib("analyze.rbd_fast").analyze
            found = analyze(problem, self.points, outcomes, M=harmonics, seed=self.seed)
        else:
            analyze = _salib("analyze.sobol").analyze
            found = analyze(problem, outcomes, calc_second_order=False, seed=self.seed)
        for position, name in enumerate(self.values):
            kinds = [kind for kind in ("S1", "S1_conf", "ST", "ST_conf") if kind in found]
            yield {"parameter": name} | {kind: found[kind][position] for kind in kinds}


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
