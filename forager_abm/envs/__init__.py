"""The two worlds for other RL libraries: thin adapters over the same rules.

gymnasium.make("forager_abm.envs:forager/Grid-v0", map="cliff")
gymnasium.make("forager_abm.envs:forager/Patches-v0", obs_std=0.4)
forager_abm.envs.parallel.parallel_env("grid", map="orchard")  # PettingZoo
"""

import gymnasium

for _name, _world in (("Grid", "grid"), ("Patches", "patches")):
    gymnasium.register(
        f"forager/{_name}-v0", "forager_abm.envs.single:ForagerEnv", kwargs={"world": _world}
    )
