"""A user's world with a crowd, in everyday NumPy, which is what takes longest to compile."""

import numpy as np

from forager_abm import compiled


@compiled
class Shoal:
    """Fish on a torus graze plankton, which regrows and spreads. They share a cell's crop."""

    actions = ("stay", "up", "right", "down", "left")
    moves = np.array([[0, 0], [0, -1], [1, 0], [0, 1], [-1, 0]])
    columns = {"eaten": float, "crowding": float}  # noqa: RUF012
    defaults = {"foragers": 400, "episodes": 20, "max_steps_per_episode": 100}  # noqa: RUF012

    def __init__(self, setup, side=40, growth=0.05):  # noqa: ANN001, ANN204
        self.rng, self.side, self.growth, self.states = setup.rng, side, growth, 5 * 4
        self.places = np.zeros((setup.foragers, 2), int)
        self.plankton, self.fish = np.zeros((side, side)), np.zeros((side, side), int)
        self.eaten = np.zeros(setup.foragers)

    def reset(self) -> None:
        self.places[:] = self.rng.integers(0, self.side, self.places.shape)
        self.plankton[:] = self.rng.uniform(0, 1, self.plankton.shape)
        self.eaten[:] = 0
        self.count()

    def count(self) -> None:
        cells = self.places[:, 0] * self.side + self.places[:, 1]
        self.fish[:] = np.bincount(cells, minlength=self.fish.size).reshape(self.fish.shape)

    def around(self, forager: int) -> np.ndarray:
        near = (self.places[forager] + self.moves) % self.side
        return np.array([self.plankton[x, y] for x, y in near])

    def state(self, forager: int) -> int:
        x, y = self.places[forager]
        return self.around(forager).argmax() * 4 + min(self.fish[x, y] - 1, 3)

    def features(self, forager: int) -> np.ndarray:
        return np.concatenate((self.around(forager), self.places[forager] / self.side))

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.places[:] = (self.places + self.moves[actions]) % self.side
        self.count()
        meals = np.array([self.plankton[x, y] / self.fish[x, y] for x, y in self.places])
        self.eaten += meals
        self.plankton[:] = np.where(self.fish > 0, 0.0, self.plankton)
        self.plankton += self.growth * (np.roll(self.plankton, 1) + self.plankton.mean())
        self.plankton[:] = np.clip(self.plankton, 0.0, 1.0)
        return meals - 0.1 * (actions > 0), np.zeros(len(actions), np.bool_)

    def report(self, forager: int, row: dict[str, float]) -> None:
        row["eaten"] = self.eaten[forager]
        row["crowding"] = np.abs(self.places - self.places[forager]).sum(axis=1).mean()
