"""The tabs under the picture."""

from forager_abm.ui.panels.compare import Compare
from forager_abm.ui.panels.new_agent import NewAgent
from forager_abm.ui.panels.overlays import Overlays
from forager_abm.ui.panels.panel import LastMove, TabPanel
from forager_abm.ui.panels.your_turn import YourTurn

__all__ = ["USUAL", "Compare", "LastMove", "NewAgent", "Overlays", "TabPanel", "YourTurn"]

USUAL: list[type[TabPanel]] = [LastMove, Overlays, Compare, NewAgent, YourTurn]
