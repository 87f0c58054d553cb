"""`forager run` and `forager solve`."""

import json as json_format
from pathlib import Path
from typing import Any

from forager_abm import names
from forager_abm.cli.flags import (
    Switch,
    Tokens,
    dispatch,
    flags_for,
    given,
    take_flag,
    world_and_rest,
)


def _run_flags(world: str, tokens: tuple[str, ...]) -> Any:
    """The flags of a run in this world, with the keywords of the brains that the tokens name."""
    from forager_abm.core.checkpoints import load_checkpoint
    from forager_abm.params.composing import default_brain, listed_brains, params_class
    from forager_abm.params.runs import RunParams
    from forager_abm.usercode.loading import brain_names, find_brain, find_world

    cls, (brain, _), (saved, _) = (
        find_world(world),
        take_flag("--brain", tokens),
        take_flag("--checkpoint", tokens),
    )
    if saved and not brain and (theirs := load_checkpoint(saved, cls).brain) in brain_names(cls):
        brain = theirs
    kinds = dict.fromkeys(listed_brains(brain or default_brain(cls)))
    return flags_for(params_class(cls, RunParams, tuple(find_brain(kind, cls) for kind in kinds)))


def run(*tokens: Tokens) -> None:
    """One run, with a console line for each episode: forager run WORLD."""
    world, tokens = world_and_rest("run", tokens)
    flags_type = _run_flags(world, tokens)

    def command(
        *,
        seed: int | None = None,
        out: Path | None = None,
        save_brain: Path | None = None,
        picture: Path | None = None,
        movie: Path | None = None,
        steps_out: Path | None = None,
        steps_network: Switch = False,
        quiet: Switch = False,
        force: Switch = False,
        flags: flags_type = None,  # type: ignore[valid-type]
    ) -> None:
        """One run, with a console line for each episode.

        Parameters
        ----------
        seed
            Repeats a run. Unset, one is drawn and printed.
        out
            Write the history to this CSV file, and a record of the run beside it.
        save_brain
            Save the first forager's Q-table in this folder.
        picture
            Draw the values, best moves and a test's path in this .png, .pdf or .svg.
        movie
            Show the first, middle and final episodes side by side in this .gif or .webp.
        steps_out
            Write every step to this CSV file: state, action, reward and next state.
        steps_network
            Add a network's features, probabilities and memory to --steps-out.
        quiet
            Leave out the line for each episode.
        force
            Replace results that exist.
        """
        from forager_abm.cli.one_run import Outputs, carry_out

        to = Outputs(out, save_brain, picture, movie, steps_out, steps_network, force)
        carry_out(world, given(flags), seed, to, quiet)

    dispatch(f"run {world}", command, None, tokens)


def solve(*tokens: Tokens) -> None:
    """A world's exact optimum for a lone forager: forager solve [WORLD]."""
    world, tokens = world_and_rest("solve", tokens, names.DEFAULT_WORLD)
    flags_type = _run_flags(world, tokens)

    def command(*, json: Switch = False, flags: flags_type = None) -> None:  # type: ignore[valid-type]
        """The exact optimum for a lone forager, by value iteration.

        Parameters
        ----------
        json
            Print JSON instead of words.
        """
        from forager_abm.solver import solve

        solution = solve.solve(world, **given(flags))
        if json:
            parts = (
                "start_value",
                "episode_reward",
                "episode_steps",
                "success_rate",
                "path",
                "policy",
            )
            print(json_format.dumps({name: getattr(solution, name) for name in parts}))
            return
        print(*solution.policy, sep="\n")
        print(f"Start value: {solution.start_value:.6f} (discounted, with no step limit)")
        print(
            f"Episode reward: {solution.episode_reward:.6g} in {solution.episode_steps:.6g} steps"
        )
        print(f"Success rate: {solution.success_rate:.1%}")

    dispatch(f"solve {world}", command, None, tokens)
