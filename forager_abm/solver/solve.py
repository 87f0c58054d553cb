"""`solve`, as users call it."""

from typing import Any

from forager_abm import names
from forager_abm.params.composing import params_class, run_params
from forager_abm.params.declaring import document
from forager_abm.params.runs import RunParams
from forager_abm.solver.optimum import Solution, solution_for
from forager_abm.usercode.loading import find_world


def solve(world: Any = names.DEFAULT_WORLD, **parameters: Any) -> Solution:
    """The exact optimum for a lone forager, by value iteration. Takes a model's parameters."""
    params = run_params(world, **parameters)
    if "foragers" in parameters and params.foragers != 1:
        raise ValueError("foragers: the optimum is defined for a lone forager only")
    return solution_for(params)


document(solve, params_class(find_world(names.DEFAULT_WORLD), RunParams))
