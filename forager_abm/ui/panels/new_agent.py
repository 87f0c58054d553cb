"""The visitor's own network: trained here, downloaded and uploaded."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from forager_abm.core.checkpoints import BRAIN_FILE, Checkpoint, load_checkpoint
from forager_abm.names import WORLDS
from forager_abm.ui import widgets
from forager_abm.ui.choices import Choices
from forager_abm.ui.messages import Chart
from forager_abm.ui.panels.panel import Rows, TabPanel
from forager_abm.ui.widgets import Feedback
from forager_abm.ui.workspace import TrainingJob

MOST_BYTES = 2_000_000
FROM_NOTHING = "It starts from nothing. Meanwhile you can go on using the page."
ON_A_DESKTOP = (
    "Training needs torch, which a browser lacks. On a desktop, run: forager train {world} "
    "--out my-agent. Then upload my-agent/brain.safetensors."
)


class NewAgent(TabPanel):
    title = "New agent"
    in_notebook = False
    training: TrainingJob | None = None
    is_collected = True  # the last training's end has been reported
    news = ""

    @property
    def newest(self) -> Checkpoint | None:
        return next(reversed(self.page.own_agents.values()), None)

    def is_waiting(self) -> bool:
        """Takes the agent from a training that has ended, and leaves the run alone."""
        training = self.training
        if training and not training.is_running and not self.is_collected:
            self.is_collected = True
            if training.checkpoint:
                name = self.page.add_agent(training.checkpoint).name.capitalize()
                self.news = f"{name} is trained{', but learnt little' * bool(training.failure)}."
            elif training.is_cancelled:
                self.news = "Training stopped."
            else:
                self.news = f"Training failed: {training.failure or 'it ended early'}."
        return not self.is_collected

    def rows(self) -> Rows:
        is_training, newest, can_train = self.is_waiting(), self.newest, self.page.host.can_train
        training = [
            widgets.button("Train a new agent", self._train, disabled=is_training),
            widgets.button("Cancel", self.close, disabled=not is_training),
        ]
        name = newest.name if newest else self.page.next_agent_name()
        world = self.session.choices.world
        world = world if world in WORLDS else "FILE.py:Class"
        news = self.news or (FROM_NOTHING if can_train else ON_A_DESKTOP.format(world=world))
        return [
            [*training * can_train, widgets.upload("Upload agent", MOST_BYTES, self._upload)],
            [
                widgets.button(f"Watch {name}", self._watch, disabled=not newest),
                widgets.button("Download agent", self._download, disabled=not newest),
            ],
            [widgets.text(self._progress() if is_training else news, "soft")],
        ]

    def _progress(self) -> str:
        if self.training and self.training.log:
            return f"Training: {self.training.log[-1]['steps']:,.0f} steps so far."
        is_queued = self.training and self.training.is_queued
        return "Waiting for others' training to end…" if is_queued else "Starting…"

    def charts(self, charts: list[Chart]) -> list[Chart]:
        if not (self.training and self.is_open):
            return charts
        return [*charts[:1], self.session.view.training_chart(self.training.log.copy())]

    def _train(self) -> None:
        choices = self.session.choices
        settings = self.session.view.training() | {"world": choices.world, "seed": choices.seed}
        self.training = self.page.host.train(choices.world_class, settings)
        self.is_collected = False

    def close(self) -> None:
        if self.training:
            self.training.cancel()

    def _with(self, agent: Checkpoint) -> Choices:
        """The present settings, with this agent."""
        choices = self.session.choices
        choices = replace(choices, own_agents=choices.own_agents | {agent.name: agent})
        return choices.but("brain", agent.brain).but("agent", agent.name)

    def _watch(self) -> None:
        if self.newest:
            self.page.begin(self._with(self.newest))
            self.page.should_play = True

    def _download(self) -> Feedback:
        if not (agent := self.newest):
            return None
        file = f"{agent.name.replace('your', 'my').replace(' ', '-')}.safetensors"
        with TemporaryDirectory() as folder:
            agent.save(folder)
            return widgets.download(file, Path(folder, BRAIN_FILE).read_bytes())

    def _upload(self, content: bytes) -> None:
        choices = self.session.choices
        with TemporaryDirectory() as folder:
            Path(folder, BRAIN_FILE).write_bytes(content)
            try:
                saved = load_checkpoint(Path(folder), choices.world_class)
                if saved.is_table:
                    raise ValueError("it holds a Q-table, and the page takes networks")
                # What could name a file on the server is dropped before anything reads it.
                theirs = saved.settings["params"].items()
                task = {name: one for name, one in theirs if name not in choices.kind.files}
                agent = replace(saved, settings=saved.settings | {"params": task})
                self._with(replace(agent, name=self.page.next_agent_name())).run()
            except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
                reason = str(error).replace(f"checkpoint {folder}", "it")
                raise ValueError(f"That file is no agent for this world: {reason}") from None
        self.news = f"{self.page.add_agent(agent).name.capitalize()} is uploaded."
        self._watch()
