"""The grid's parameters."""

from typing import Any

from pydantic import InstanceOf

from forager_abm.params.declaring import SHARE, Control, Share, declare
from forager_abm.worlds.map_task import MapTask
from forager_abm.worlds.maps import BUILT_IN, GridMap

QUICK_CELLS = 40_000  # a slippery map up to this size is solved in a moment
PAID_FOR = {"food_reward": b"F", "coin_reward": b"C", "pit_reward": b"PH"}


def _reward(default: float, label: str, description: str, slider: tuple[int, int, int]) -> Any:
    return declare(default, description, Control(label, "World", slider))


class GridTask(MapTask):
    map: InstanceOf[GridMap] = declare(
        "gama", f"A map file, or one of {', '.join(BUILT_IN)}, which bring their own settings."
    )
    step_reward: float = _reward(-1, "Step reward", "For a plain move.", (-10, 0, 1))
    bump_reward: float = _reward(-5, "Bump reward", "For hitting a wall or edge.", (-20, 0, 1))
    food_reward: float = _reward(100, "Food reward", "For reaching food.", (-1, 200, 1))
    coin_reward: float = _reward(10, "Coin reward", "For reaching a coin.", (0, 100, 1))
    pit_reward: float = _reward(-100, "Pit reward", "For falling into a pit or hole.", (-200, 0, 1))
    slip: Share = declare(
        0, "Chance that a move goes sideways, half to each side.", Control("Slip", "World", SHARE)
    )

    @classmethod
    def brought_by(cls, values: dict[str, Any]) -> dict[str, Any]:
        name = values.get("map")
        return BUILT_IN.get(name, {}) if isinstance(name, str) else {}

    def without_effect(self, reads_state: bool) -> dict[str, str]:
        return {
            name: f"the map has no {' or '.join(letters.decode())}"
            for name, letters in PAID_FOR.items()
            if not any(letter in self.map.cells for letter in letters)
        }

    def largest_reward(self) -> float:
        paid = PAID_FOR.keys() - self.without_effect(True).keys()
        return max(abs(getattr(self, name)) for name in ("step_reward", "bump_reward", *paid))  # type: ignore[no-any-return]

    def is_quick_to_solve(self, episodes: int) -> bool:
        cells = len(self.map.cells) if self.slip else 0
        return cells <= QUICK_CELLS or episodes * self.max_steps_per_episode >= 100 * cells
