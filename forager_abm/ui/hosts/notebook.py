"""The board in a notebook."""

from pathlib import Path
from typing import Any

import anywidget
import pydantic_core
import traitlets

from forager_abm.models.model import ForagerModel
from forager_abm.ui.driving import Driver
from forager_abm.ui.visit import Visit

WEB = Path(__file__).parents[1] / "web"
FILES = {file.name: file.read_text("utf-8") for file in (*WEB.glob("*.js"), WEB / "board.html")}


class ModelDriver(Driver):
    """Moves a run on through its Mesa model, so that whatever a user added to that runs too."""

    must_log_every_episode = True  # since the next cell may read `model.history`

    def __init__(self, model: ForagerModel) -> None:
        super().__init__(model.run)
        self.model = model

    @property
    def steps(self) -> int:
        return self.model.steps

    def step(self) -> None:
        self.model.step()

    def hurry(self, episodes: int | None, cycles: int) -> None:
        self.model.fast_forward(episodes, cycles)


class Board(anywidget.AnyWidget):
    _esm = FILES["notebook.js"]
    _css = (WEB / "board.css").read_text("utf-8")
    files = traitlets.Dict(FILES).tag(sync=True)

    def __init__(self, model: ForagerModel) -> None:
        super().__init__()
        self._visit = Visit(driver=ModelDriver(model))
        self.on_msg(self._answer)

    def _answer(self, _widget: Any, request: Any, _buffers: Any) -> None:
        reply = pydantic_core.to_json(self._visit.answer(request), inf_nan_mode="null")
        self.send(pydantic_core.from_json(reply))

    def __repr__(self) -> str:
        return "Board()"
