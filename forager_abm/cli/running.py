"""`forager run` and `forager solve`."""

import json as json_format
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import App

from forager_abm.cli.flags import Switch, flags_for, given
from forager_abm.files import atomically, refuse_to_overwrite
from forager_abm.core.params import WORLDS, GridParams
from forager_abm.core.params.runs import TABULAR_BRAINS

if TYPE_CHECKING:
    from forager_abm.core.run import Run

GridFlags = flags_for(GridParams)

run = App(name="run", help="One run, with a console line for each episode.")


def _add_run_command(world: str, flags_type: Any) -> None:
    @run.command(name=world, help=WORLDS[world].__doc__)
    def command(
        *,
        seed: int | None = None,
        out: Path | None = None,
        save_brain: Path | None = None,
        quiet: Switch = False,
        force: Switch = False,
        flags: flags_type = None,
    ) -> None:
        """
        Parameters
        ----------
        seed
            Repeats a run. Unset, one is drawn and printed.
        out
            Write the history to this CSV file.
        save_brain
            Save the first forager's tabular brain in this folder.
        quiet
            Leave out the line for each episode.
        force
            Replace results that exist.
        """
        params = WORLDS[world](**given(flags))
        if out:
            refuse_to_overwrite(out, force)
        if save_brain:
            refuse_to_overwrite(save_brain, force, folder=True)
        if out and out == save_brain:
            raise ValueError("--out and --save-brain need different names")

        from forager_abm.core.solving.optimum import is_worth_solving
        from forager_abm.core.run import Run

        solving = is_worth_solving(params)
        _carry_out(Run(params, seed, judged=solving), out, save_brain, quiet, solving)


for _world, _params in WORLDS.items():
    _add_run_command(_world, flags_for(_params))


def _carry_out(
    run: "Run", out: Path | None, save_brain: Path | None, quiet: bool, solving: bool
) -> None:
    from forager_abm.core import results
    from forager_abm.core.saving import tables_checkpoint

    if save_brain and run.brain_name(0) not in TABULAR_BRAINS:
        raise ValueError(f"--save-brain saves a tabular brain, not {run.brain_name(0)}")
    print(f"Seed: {run.seed}", file=sys.stderr)
    try:
        while not run.finished:
            first = run.episodes_done
            run.advance(cycles=max(1, 50_000 // run.params.foragers))
            if not quiet:
                sys.stdout.writelines(f"{line}\n" for line in results.console_lines(run, first))
    except BrokenPipeError:  # nobody reads the console any more, but the files are still wanted
        if out or save_brain:
            run.advance()
        raise
    finally:
        if run.finished and out:
            with atomically(out) as scratch:
                results.history(run).to_csv(scratch, index=False, lineterminator="\n")
        if run.finished and save_brain:
            tables_checkpoint(run.brain_name(0), run.brains[0], 0, run.params).save(save_brain)  # type: ignore[arg-type]
    for figures in results.summary(run, solving):
        forager = figures.pop("forager")
        shown = (f"{name} {value:.6g}" for name, value in figures.items() if value is not None)
        print(f"Forager {forager}: {', '.join(shown)}", file=sys.stderr)
    if not solving:
        print(
            "The optimum would take longer than this run: forager solve finds it", file=sys.stderr
        )


def solve(*, json: Switch = False, flags: GridFlags = None) -> None:  # type: ignore[valid-type]
    """The grid's exact optimum for a lone forager, by value iteration.

    Parameters
    ----------
    json
        Print JSON instead of words.
    """
    from forager_abm.core import optimum

    solution = optimum.solve(**given(flags))
    if json:
        names = ("start_value", "episode_reward", "episode_steps", "success_rate", "path", "policy")
        print(json_format.dumps({name: getattr(solution, name) for name in names}))
        return
    print(*solution.policy, sep="\n")
    print(f"Start value: {solution.start_value:.6f} (discounted, with no step limit)")
    print(f"Episode reward: {solution.episode_reward:.6g} in {solution.episode_steps:.6g} steps")
    print(f"Success rate: {solution.success_rate:.1%}")
