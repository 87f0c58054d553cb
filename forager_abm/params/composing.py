"""Joins the parameters of a world, of its brains and of the run into one checked set."""

import copy
import warnings
from functools import lru_cache
from typing import Any, Self

import numpy as np
from pydantic import create_model

from forager_abm import names
from forager_abm.core.checkpoints import Checkpoint, load_checkpoint, shipped
from forager_abm.core.contract import brain_columns, declared, is_built_in, needs_of
from forager_abm.names import did_you_mean, world_name
from forager_abm.params.declaring import Params
from forager_abm.params.keywords import declaration, keywords_of
from forager_abm.params.runs import RunParams, brain_help
from forager_abm.params.tasks import Task
from forager_abm.usercode.loading import brain_names, find_brain, find_world, label_of, tidy_name


class _Composed(RunParams):
    def but(self, **changes: Any) -> Self:
        if changes.keys().isdisjoint({"brain", "checkpoint"}):  # so no file is read again
            return super().but(**changes)
        return run_params(self.world_class, **self.given() | changes)  # type: ignore[return-value]

    def __reduce__(self) -> Any:
        """This class is made at run time, so pickle cannot import it, and must make it again."""
        return _rebuilt, (self.world_class, self.brain_classes, self.given())

    @classmethod
    def of(cls, given: dict[str, Any], beneath: dict[str, Any] | None = None) -> Self:
        """A default that a brain declares wins over a setting that a map brings."""
        declared = {name for brain in cls.brain_classes for name in _own_defaults(brain)}
        brought = {
            name: value
            for name, value in cls.brought_by(given).items()
            if name in cls.model_fields and name not in declared
        }
        return cls(**(beneath or {}) | brought | given)


def _rebuilt(world: type, brains: tuple[type, ...], given: dict[str, Any]) -> RunParams:
    return params_class(world, RunParams, brains)(**given)  # type: ignore[no-any-return]


def _own_defaults(brain: type) -> dict[str, Any]:
    keywords = {} if is_built_in(brain) else keywords_of(brain)
    return {name: one.default for name, one in keywords.items() if one.default is not None}


@lru_cache(maxsize=256)
def params_class(
    world: type, base: type[Params] | None = None, brains: tuple[type, ...] = ()
) -> Any:
    """The world's parameters, with those of `base`, such as `RunParams`, and of these brains."""
    task = getattr(world, "parameters", Task)
    base = _Composed if base is RunParams else base
    bases = (task, base) if base and not issubclass(base, task) else (base or task,)
    inherited = {name: field for one in bases[::-1] for name, field in one.model_fields.items()}
    usual = task.model_fields.keys() | RunParams.model_fields.keys()
    fields: dict[str, Any] = {}
    defaults = declared(world, "defaults")
    for cls in (world, *brains):
        taken = {*declared(world, "columns"), *brain_columns(cls), *inherited.keys() - usual}
        for name, keyword in keywords_of(cls).items():
            if name in taken:
                raise ValueError(f"{cls.__name__}'s keyword {name} is taken: give it another name")
            if name not in usual and name not in fields:
                fields[name] = declaration(cls, keyword, "World" if cls is world else "RL")
            elif (
                name in usual and keyword.default is not None and (cls is world or len(brains) == 1)
            ):
                defaults[name] = keyword.default
    _refuse_clashes(world, brains, usual)
    _refuse_parameters_in_the_body(world, usual)
    own = [*task.model_fields, *(name for name in keywords_of(world) if name in fields)]
    for name, default in defaults.items():
        if name not in usual and name not in fields:
            hint = did_you_mean(name, [*usual, *fields])
            raise ValueError(f"{world.__name__}'s defaults has an unknown parameter {name}{hint}")
        if base is _Composed or name in own:
            kind, field = fields.get(name) or (inherited[name].annotation, inherited[name])
            fields[name] = kind, _with(field, default=default)
    if base is _Composed:
        _, field = fields.get("brain", (Any, inherited["brain"]))
        fields["brain"] = Any, _with(field, description=brain_help(brain_names(world)))
    composed: Any = create_model(f"{world.__name__}Params", __base__=bases, **fields)  # type: ignore[call-overload]
    composed.world, composed.world_class = world_name(world), world
    composed.task_names, composed.brain_classes = tuple(own), brains
    return composed


def _refuse_clashes(world: type, brains: tuple[type, ...], usual: set[str]) -> None:
    """A brain's keywords reach only the brains' parameters, never the world's or the run's."""
    others = (usual | keywords_of(world).keys()) - RunParams.of_learning()
    for brain in brains:
        for name in _own_defaults(brain).keys() & others:
            raise ValueError(
                f"{brain.__name__}'s keyword {name} is a parameter of the world or the run, which "
                f"a brain cannot set. Rename it, or write {name}=None to be told its value"
            )


def _refuse_parameters_in_the_body(world: type, names: set[str]) -> None:
    """A built-in world reads its parameters from the run, and not from a subclass's body."""
    for base in world.__mro__ if any(map(is_built_in, world.__mro__)) else ():
        values = {name for name, one in vars(base).items() if not callable(one)}
        for name in () if is_built_in(base) else names & values:
            raise ValueError(
                f'{base.__name__}\'s {name} is a parameter: write defaults = {{"{name}": ...}}'
            )


def _with(field: Any, **changes: Any) -> Any:
    field = copy.copy(field)
    field._attributes_set = field._attributes_set | changes
    for name, value in changes.items():
        setattr(field, name, value)
    return field


def task_params(world: Any = names.DEFAULT_WORLD, /, **given: Any) -> Task:
    return params_class(find_world(world)).of(given)  # type: ignore[no-any-return]


def listed_brains(given: Any) -> list[Any]:
    """Whatever form `brain` is given in, a list of names and classes."""
    is_text = type(given) is str
    listed = given.split(",") if is_text else given
    return list(map(tidy_name, listed if isinstance(listed, list | tuple) and listed else [listed]))


def default_brain(world: type) -> str:
    """The world's own choice, or else the first that suits it and needs no training beforehand."""
    return str(declared(world, "defaults").get("brain") or _first_suited(world))


@lru_cache(maxsize=256)
def _first_suited(world: type) -> str:
    return next(name for name in brain_names(world) if not _is_network(find_brain(name, world)))


def _is_network(brain: type) -> bool:
    return "checkpoint" in needs_of(brain)


def run_params(world: Any = names.DEFAULT_WORLD, /, **given: Any) -> RunParams:
    """A run's parameters. A checkpoint is loaded here, and sets the brain and the task.

    `checkpoint=False` means that one will be given later, so the world's default is not loaded.
    """
    world, saved = find_world(world), None
    if is_to_follow := given.get("checkpoint") is False:
        del given["checkpoint"]
    if given.get("checkpoint") is not None:
        saved = given["checkpoint"] = load_checkpoint(given["checkpoint"], world)
    if saved and "brain" not in given and saved.brain not in brain_names(world):
        raise ValueError(
            f"checkpoint {saved} was made by the brain {saved.brain}: give that or another as brain"
        )
    kinds = listed_brains(given.get("brain", saved.brain if saved else default_brain(world)))
    classes = {kind: find_brain(kind, world) for kind in _hashable(kinds)}
    kind = params_class(world, RunParams, tuple(classes.values()))
    _refuse_unclear_defaults(kind, given)
    theirs = saved.settings["params"] if saved else {}
    brought = kind.from_checkpoint(theirs) if saved else {}
    if saved and saved.world != world_name(world):
        for name in sorted(declared(world, "defaults").keys() & brought.keys() - given.keys()):
            _warn(f"checkpoint {saved} brings its own {name}, in place of {world.__name__}'s")
    for brain in classes.values():  # such as a network's size
        brought |= {
            name: theirs[name] for name in getattr(brain, "saved_with", ()) if name in theirs
        }
    if saved and not saved.is_table and "foragers" in saved.settings["params"]:
        brought["foragers"] = _foragers_trained_with(saved)
    params = kind.of(given | {"brain": tuple(kinds)}, brought)
    if not (saved or is_to_follow) and any(map(_is_network, classes.values())):
        saved = _nearest_shipped(params)
        params = kind.of(params.given() | {"checkpoint": saved})
    if saved:
        _check_checkpoint(saved, params)
    return params  # type: ignore[no-any-return]


def _foragers_trained_with(saved: Checkpoint) -> int:
    return int(saved.settings["params"].get("foragers", 1))


def _nearest_shipped(params: RunParams) -> Checkpoint | None:
    """Of this world's shipped checkpoints, the one whose training was most like this run."""
    if not (usual := names.entry_for(params.world_class, names.USUAL_CHECKPOINTS)):
        return None

    kinds = [getattr(brain, "trained_as", None) for brain in params.brain_classes]

    def distance(saved: Checkpoint) -> tuple[int, ...]:
        differs_in_being_alone = (_foragers_trained_with(saved) > 1) != (params.foragers > 1)
        new = params.new_to(_task_of(saved, params.world_class))
        return (
            saved.brain not in kinds,
            differs_in_being_alone,
            len(new),
            saved.name != usual,
        )

    alike = (one for one in map(shipped, names.CHECKPOINTS) if one.world == shipped(usual).world)
    return min(alike, key=distance)


def _hashable(kinds: list[Any]) -> list[Any]:
    for kind in kinds:
        if not isinstance(kind, str | type):
            raise ValueError(f"brain: give a brain's name or its class, not {kind!r:.80}")
    return kinds


def _refuse_unclear_defaults(kind: Any, given: dict[str, Any]) -> None:
    """A parameter has one value in a run, so brains that differ on its default need it given."""
    for brain in kind.brain_classes if len(kind.brain_classes) > 1 else ():
        for name, keyword in keywords_of(brain).items():
            usual = kind.brought_by(given).get(name, kind.model_fields[name].default)
            if name in given or keyword.default is None:
                continue
            if np.any(keyword.default != usual) or np.any(usual != kind.model_fields[name].default):
                raise ValueError(f"the brains have different defaults for {name}: give its value")


def _check_checkpoint(saved: Checkpoint, params: RunParams) -> None:
    name = f"checkpoint {saved}"
    networks = list(filter(_is_network, params.brain_classes))
    tables = [
        brain
        for brain in params.brain_classes
        if hasattr(brain, "learn") or not hasattr(brain, "needs")
    ]
    fitting = [one for one in networks if getattr(one, "trained_as", saved.brain) == saved.brain]
    if (networks or not tables) if saved.is_table else not networks or fitting != networks:
        wanted = ",".join(map(label_of, params.brain))
        raise ValueError(f"{name} holds a {saved.brain} brain, but brain is {wanted}")
    if unfinished := saved.settings.get("unfinished"):
        _warn(f"{name} is from unfinished training, at iteration {unfinished['iteration']}")
    theirs = _task_of(saved, params.world_class)
    if saved.is_table:
        if theirs.table_layout() != params.table_layout():
            layouts = theirs.table_layout(), params.table_layout()
            raise ValueError("{} is for {}, not {}".format(name, *layouts))
    elif new := ["world"] * (saved.world != params.world) + params.new_to(theirs):
        _warn(f"{name} was trained with another {', '.join(new)}, so it may do poorly here")


@lru_cache(maxsize=64)
def _task_of(saved: Checkpoint, world: type) -> Task:
    kind = params_class(world)
    return kind(**kind.from_checkpoint(saved.settings["params"]))  # type: ignore[no-any-return]


class CheckpointWarning(UserWarning):
    """A saved brain is used in a way that its user may not expect."""


def _warn(text: str) -> None:
    warnings.warn(text, CheckpointWarning, stacklevel=1)  # from one place, so it is shown once
