"""A learner's parameters are its brain's, with defaults that suit a model that has no episodes."""

from typing import Any, ClassVar

from forager_abm import names
from forager_abm.core.loading import brain_names, find_brain, label_of, names_a_file
from forager_abm.core.params.composing import params_class
from forager_abm.core.params.declaring import Params, did_you_mean
from forager_abm.core.params.runs import RunParams

MAX_ACTIONS = 100_000
A_WORLDS_OWN = {
    "foragers": "agents come and go as they like",
    "episodes": "call end_episode() as often as you like",
    "max_steps_per_episode": "call end_episode() when you like",
    "shared_brain": "say shared=True or shared=False",
    "checkpoint": "use Learner.load(folder)",
}


class AnyModel:
    """Stands where a world would, when a brain is looked up and its parameters are composed."""

    state = features = None
    defaults: ClassVar = {"epsilon": 0.1, "ties": "random"}


def brain_class(brain: Any) -> Any:
    if isinstance(brain, str) and not names_a_file(brain):
        # The choices are only listed for the message, since that imports every brain.
        if brain not in names.BRAINS or "outcomes" in names.load(names.BRAINS[brain]).needs:
            choices = brain_names(AnyModel)
            raise ValueError(
                f"a Learner has no brain {brain!r}{did_you_mean(brain, choices)}. "
                f"Choose from {', '.join(choices)}, or give your own class"
            )
    return find_brain(brain, AnyModel)


def action_count(actions: Any) -> int:
    count = len(actions) if isinstance(actions, list | tuple) else actions
    if type(count) is bool or not hasattr(count, "__index__") or not 1 <= count <= MAX_ACTIONS:
        raise ValueError(
            f"actions is how many there are, from 1 to {MAX_ACTIONS:,}, not {actions!r:.80}"
        )
    return int(count)


def learner_params(brain: Any, cls: type, given: dict[str, Any]) -> Params:
    for name in sorted(given.keys() & A_WORLDS_OWN):
        raise ValueError(f"a Learner takes no {name}: {A_WORLDS_OWN[name]}")
    # Even an agent's own brain is shared, with the agent that had its place in the last model.
    fixed = {"brain": (label_of(brain),), "shared_brain": True}
    params: RunParams = params_class(AnyModel, RunParams, (cls,)).of(given | fixed)
    unused = params.unused()
    for name in sorted(given.keys() & unused):
        raise ValueError(f"{name} would have no effect: {unused[name]}")
    return params
