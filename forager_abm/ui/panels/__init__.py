"""The tabs under the picture."""

from forager_abm.ui.panels.compare import Compare
from forager_abm.ui.panels.last_move import LastMove
from forager_abm.ui.panels.new_agent import NewAgent
from forager_abm.ui.panels.overlays import Overlays
from forager_abm.ui.panels.panel import Panel
from forager_abm.ui.panels.your_turn import YourTurn

__all__ = ["USUAL", "Compare", "LastMove", "NewAgent", "Overlays", "Panel", "YourTurn"]

USUAL: list[type[Panel]] = [LastMove, Overlays, Compare, NewAgent, YourTurn]
