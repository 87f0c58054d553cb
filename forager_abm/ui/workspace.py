"""What a visitor has made in one world: the run on show, their agents, and what is switched on."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from forager_abm.core.checkpoints import Checkpoint
from forager_abm.engine.run import Run
from forager_abm.ui.choices import YOUR_AGENT, Choices
from forager_abm.ui.driving import SLICE_SECONDS
from forager_abm.ui.session import Session

KEPT_AGENTS = 8


@dataclass
class TrainingJob:
    """A network's training, which a host carries out and fills in."""

    log: list[dict[str, float]] = field(default_factory=list)
    checkpoint: Checkpoint | None = None
    failure: str = ""
    is_queued: bool = True
    is_running: bool = True
    is_cancelled: bool = False

    def cancel(self) -> None:
        self.is_cancelled = True


class AppHost:
    """What the app asks of the place where it runs. This one needs no threads or processes."""

    can_train = False
    playing_seconds = SLICE_SECONDS  # the most that one request moves a run on for
    panels: tuple[type, ...] = ()  # the tabs that only this host has

    def train(self, world: type, settings: dict[str, Any]) -> TrainingJob:
        """Start to train a network. Only a host that `can_train` is asked."""
        raise NotImplementedError

    def compiles(self, run: Run) -> bool | None:
        """Whether a run of our own classes should go on as machine code. None: its size decides."""
        return None

    def public_name(self) -> str:
        """The name or address under which others reach the app, if they can."""
        return ""

    def note_gesture(self, visitor: object) -> None:
        """Someone has pressed or moved something."""

    def take_turn(self, work: Callable[[float], bool], deadline: float) -> float:
        """Let slow work go on until the deadline. Gives the seconds until its next turn."""
        work(deadline)
        return 0


class Workspace:
    session: Session

    def __init__(self, host: AppHost) -> None:
        self.host = host
        self.options: dict[Any, Any] = {}  # what the panels have chosen to show
        self.own_agents: dict[str, Checkpoint] = {}
        self.tab = ""  # the title of the open panel
        self.should_play = False  # after the request that is being answered
        self.agents_made = 0

    def choose(self, name: str, value: Any) -> str | None:
        """Act on a setting: in this run if it can take the change, or else in a new one."""
        session = self.session
        if not (choices := session.change(name, value)):
            return None
        self.begin(choices)
        if not choices.parameter_behind(name):
            return None  # the map, the brain and the seed always begin a new run
        if choices.params.checkpoint is not session.driver.params.checkpoint:
            return f"The agent {choices.agent} suits that better, so a new run has begun with it."
        return "This run could not take that change, so a new one has begun. Back returns to it."

    def begin(self, choices: Choices) -> None:
        self.session = Session(replace(self.with_own_agents(choices), changes=()), self.options)

    def with_own_agents(self, choices: Choices) -> Choices:
        """An agent that is in use stays on offer, however many have been made since."""
        named = choices.values.get("agent")
        in_use = {name: one for name, one in choices.own_agents.items() if name == named}
        return replace(choices, own_agents=in_use | self.own_agents)

    def next_agent_name(self) -> str:
        return f"{YOUR_AGENT} {self.agents_made + 1}" if self.agents_made else YOUR_AGENT

    def add_agent(self, agent: Checkpoint) -> Checkpoint:
        """Put it in the Agent menu, under a name that no other has had."""
        agent = replace(agent, name=self.next_agent_name())
        self.own_agents = dict([*self.own_agents.items(), (agent.name, agent)][-KEPT_AGENTS:])
        self.agents_made += 1
        self.session.choices = self.with_own_agents(self.session.choices)
        return agent
