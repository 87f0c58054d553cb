"""Any world for other RL libraries: thin adapters over the same rules.

`gymnasium.make("forager_abm.envs:forager/World-v0", world=MyWorld)` takes any world, and each
built-in one has an id of its own. `forager_abm.envs.parallel.parallel_env` is for PettingZoo.
"""

import gymnasium

from forager_abm.names import WORLDS

ENTRY = "forager_abm.envs.single:ForagerEnv"

gymnasium.register("forager/World-v0", ENTRY)
for _world in WORLDS:
    gymnasium.register(
        f"forager/{_world.title().replace('_', '')}-v0", ENTRY, kwargs={"world": _world}
    )
