"""The visitor's own network: trained here, downloaded and uploaded."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from forager_abm.core.checkpoints import BRAIN_FILE, Checkpoint, load_checkpoint
from forager_abm.ui import widgets
from forager_abm.ui.choices import YOUR_AGENT, Choices
from forager_abm.ui.messages import Chart
from forager_abm.ui.panels.panel import Panel, Rows
from forager_abm.ui.trainer import Trainer
from forager_abm.ui.widgets import Outcome

MOST_BYTES = 2_000_000


class NewAgent(Panel):
    title = "New agent"
    in_notebook = False
    trainer: Trainer | None = None
    news = "It starts from nothing. Meanwhile you can go on using the page."

    def is_waiting(self) -> bool:
        """Takes the agent from a training that has ended, and leaves the run alone."""
        trainer = self.trainer
        if trainer and not trainer.is_running and not trainer.is_collected:
            trainer.is_collected = True
            if trainer.checkpoint:
                self._keep(
                    trainer.checkpoint,
                    f"Your agent is trained{', but learnt little' * bool(trainer.failure)}.",
                )
            else:
                self.news = (
                    "Training stopped."
                    if trainer.is_cancelled
                    else f"Training failed: {trainer.failure or 'it ended early'}."
                )
        return bool(trainer and not trainer.is_collected)

    def _keep(self, agent: Checkpoint, news: str) -> None:
        self.page.own_agent, self.news = replace(agent, name=YOUR_AGENT), news
        choices = self.session.choices
        if not (choices.uses_agent and choices.agent == YOUR_AGENT):  # so that the menu offers it
            self.session.choices = replace(choices, own_agent=self.page.own_agent)
        self.page.visit.gestures += 1

    def rows(self) -> Rows:
        is_training, has_none = self.is_waiting(), not self.page.own_agent
        return [
            [
                widgets.button("Train a new agent", self._train, disabled=is_training),
                widgets.button("Cancel", self.close, disabled=not is_training),
                widgets.upload("Upload agent", MOST_BYTES, self._upload),
            ],
            [
                widgets.button("Watch your agent", self._watch, disabled=has_none),
                widgets.button("Download agent", self._download, disabled=has_none),
            ],
            [widgets.text(self._progress() if is_training else self.news, "soft")],
        ]

    def _progress(self) -> str:
        if self.trainer and self.trainer.log:
            return f"Training: {self.trainer.log[-1]['steps'] / 1e6:.1f} million steps so far."
        is_queued = self.trainer and self.trainer.is_waiting
        return "Waiting for others' training to end…" if is_queued else "Starting…"

    def charts(self, charts: list[Chart]) -> list[Chart]:
        if not (self.trainer and self.is_open):
            return charts
        return [*charts[:1], self.session.view.training_chart(self.trainer.log.copy())]

    def _train(self) -> None:
        choices = self.session.choices
        settings = self.session.view.training() | {"world": choices.world, "seed": choices.seed}
        self.trainer = Trainer(choices.world_class, settings)

    def close(self) -> None:
        if self.trainer:
            self.trainer.cancel()

    def _with(self, agent: Checkpoint) -> Choices:
        choices = replace(self.session.choices, own_agent=agent)
        return choices.but("brain", agent.brain).but("agent", YOUR_AGENT)

    def _watch(self) -> None:
        if self.page.own_agent:
            self.page.begin(self._with(self.page.own_agent))
            self.page.visit.should_play = True

    def _download(self) -> Outcome:
        if not self.page.own_agent:
            return None
        with TemporaryDirectory() as folder:
            self.page.own_agent.save(folder)
            return widgets.download("my-agent.safetensors", Path(folder, BRAIN_FILE).read_bytes())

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
                agent = replace(saved, settings=saved.settings | {"params": task}, name=YOUR_AGENT)
                self._with(agent).model()
            except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
                reason = str(error).replace(f"checkpoint {folder}", "it")
                raise ValueError(f"That file is no agent for this world: {reason}") from None
        self._keep(agent, "Your agent is uploaded.")
        self._watch()
