"""Recurrent PPO (Schulman et al. 2017), from top to bottom: collect, estimate, improve."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from forager_abm.chance import stream
from forager_abm.neural.network import ActorCritic
from forager_abm.neural.optimizer import LayerOptimizer
from forager_abm.neural.worlds import blank_rollout, reset_worlds, stack_worlds, step_worlds
from forager_abm.params.training import Training
from forager_abm.protocols import ACTIONS


class Batch(NamedTuple):
    """One iteration's experience. Worlds lie along the last axis but one of the first two."""

    memory: Tensor  # as each sequence began
    inputs: Tensor
    actions: Tensor  # [step, world], like all below
    log_chances: Tensor  # of those actions, when they were chosen
    advantages: Tensor
    returns: Tensor
    live: Tensor

    def of(self, worlds: Tensor) -> "Batch":
        return Batch(self.memory[:, :, worlds], *(part[:, worlds] for part in self[1:]))


def estimate_advantages(
    rewards: Tensor, values: Tensor, terminal: Tensor, live: Tensor, gamma: float, lam: float
) -> Tensor:
    """GAE (Schulman et al. 2016). A cut-off episode looks ahead; a true ending is worth 0."""
    advantages = (rewards + gamma * values[1:] * ~terminal - values[:-1]) * live
    for step in reversed(range(len(rewards) - 1)):
        advantages[step].add_(advantages[step + 1], alpha=gamma * lam)
    return advantages


def rarity(observations: np.ndarray, live: np.ndarray) -> np.ndarray:
    """For each step, 1 / √(the steps in this batch that led to the same observation), centred."""
    seen = observations[live]
    whole_rows = seen.view(f"V{seen[0].nbytes}").ravel()
    _, kind, counts = np.unique(whole_rows, return_inverse=True, return_counts=True)
    bonus = np.zeros(live.shape, np.float32)
    bonus[live] = counts[kind] ** -0.5
    bonus[live] -= bonus[live].mean()  # or it would pay never to end an episode
    return bonus


class PPO:
    def __init__(self, settings: Training, seed: int, device: torch.device) -> None:
        self.settings, self.device, self.iteration = settings, device, 0
        task, count = settings.task_params(), settings.worlds
        self.worlds = stack_worlds(task, count, settings.stagger, stream(seed, 0))
        self.rng = stream(seed, 1)
        one_hot = settings.one_hot_action and settings.world == "patches"
        inputs = self.worlds.features.shape[-1] + ACTIONS * one_hot
        self.rollout = blank_rollout(settings.rollout_length, count, inputs)
        self.over = np.zeros(count, np.bool_)

        weights_seed = int(self.rng.integers(2**62))
        self.network = ActorCritic(
            inputs, settings.units, settings.head_units, settings.separate_critic, weights_seed
        ).to(device)
        self.optimizers = nn.ModuleList(
            LayerOptimizer(layer, settings.optimizer == "soap", settings.adam_eps)
            for layer in self.network.children()
        ).to(device)
        self.memory = self.network.blank_memory(count)

    @property
    def share_left(self) -> float:
        """What annealing leaves of the learning rate. The bonuses fall as its square."""
        return 1 - self.iteration / self.settings.total_iterations if self.settings.anneal else 1.0

    def iterate(self) -> dict[str, float]:
        """One iteration, and its figures for the training log."""
        settings, left = self.settings, self.share_left
        losses = self.improve(
            self.collect(), settings.learning_rate * left, settings.entropy * left**2
        )
        self.iteration += 1
        if not np.isfinite(list(losses.values())).all():
            raise ValueError("training diverged: lower learning_rate or reward_scale")
        steps = self.iteration * settings.batch_steps
        return {"iteration": self.iteration, "steps": steps} | self.rewards() | losses

    def rewards(self) -> dict[str, float]:
        """What the last rollout earned. A staggered first episode is not a whole one."""
        bodies = self.worlds.bodies[:, 0]
        whole = self.over & (bodies["steps"] == self.worlds.episode["clock"])  # type: ignore[index]
        return {
            "reward_per_step": float(self.rollout.rewards[self.rollout.live].mean()),
            "episode_reward": bodies["episode_reward"][whole].mean() if whole.any() else np.nan,
        }

    def found_something(self) -> bool:
        """Whether the last rollout held a true ending or a positive reward."""
        rollout = self.rollout
        return bool((rollout.terminal | (rollout.rewards > 0))[rollout.live].any())

    @torch.no_grad()
    def collect(self) -> Batch:
        """Let the policy act in every world for one sequence."""
        settings, rollout = self.settings, self.rollout
        first_memory = memory = self.memory * self.tensor(~self.over)[:, None]
        reset_worlds(self.worlds, self.over, rollout.inputs[0])
        self.over[:] = False

        log_chances, values = [], []
        for step in range(settings.rollout_length):
            log_chance, value, memory = self.network.step(self.tensor(rollout.inputs[step]), memory)
            step_worlds(self.worlds, log_chance.exp().cpu().numpy(), rollout, step, self.over)
            log_chances.append(log_chance)
            values.append(value)
        self.memory = memory

        inputs, actions, rewards, terminal, live = map(self.tensor, rollout)
        value = torch.stack([*values, self.network.step(inputs[-1], memory)[1]])
        rewards = rewards * settings.reward_factor
        if settings.novelty:
            bonus = self.tensor(rarity(rollout.inputs[1:], rollout.live))
            rewards += settings.novelty * self.share_left**2 * bonus
        advantages = estimate_advantages(
            rewards,
            value,
            terminal,
            live,
            settings.gamma,
            settings.gae_lambda,
        )
        returns = advantages + value[:-1]
        if settings.normalize_advantages:
            spread, centre = torch.std_mean(advantages[live], correction=0)
            advantages = (advantages - centre) / (spread + 1e-8)
        chosen = torch.stack(log_chances).gather(-1, actions[..., None]).squeeze(-1)
        return Batch(first_memory, inputs[:-1], actions, chosen, advantages, returns, live)

    def improve(self, batch: Batch, learning_rate: float, entropy: float) -> dict[str, float]:
        """Take gradient steps on whole sequences."""
        settings, figures = self.settings, []
        for _ in range(settings.epochs):
            shuffled = self.tensor(self.rng.permutation(settings.worlds))
            for worlds in shuffled.tensor_split(settings.minibatches):
                figures.append(self.find_gradient(batch, worlds, entropy))
                if settings.max_grad_norm:
                    nn.utils.clip_grad_norm_(self.network.parameters(), settings.max_grad_norm)
                for optimizer in self.optimizers:
                    optimizer.step(learning_rate)  # type: ignore[operator]
        means = torch.stack(figures).mean(0).tolist()
        return dict(zip(("policy_loss", "value_loss", "policy_entropy"), means, strict=True))

    def find_gradient(self, batch: Batch, worlds: Tensor, entropy: float) -> Tensor:
        """The gradient of these worlds' mean loss, summed over slices that fit in memory."""
        self.network.zero_grad()
        weights = batch.actions.new_tensor(
            [1, self.settings.value_weight, -entropy], dtype=torch.float
        )
        steps, figures = batch.live[:, worlds].sum(), torch.zeros_like(weights)
        for part in worlds.split(max(1, self.settings.slice_steps // len(batch.live))):
            losses = self.losses(batch.of(part)) / steps
            (losses @ weights).backward()
            figures += losses.detach()
        return figures

    def losses(self, batch: Batch) -> Tensor:
        """The clipped policy loss, the value loss and the entropy, each summed over live steps."""
        log_chances, values = self.network(batch.inputs, batch.memory)
        chosen = log_chances.gather(-1, batch.actions[..., None]).squeeze(-1)
        ratio = (chosen - batch.log_chances).exp()
        clipped = ratio.clamp(1 - self.settings.clip, 1 + self.settings.clip)
        policy_loss = -torch.min(ratio * batch.advantages, clipped * batch.advantages)
        value_loss = (values - batch.returns).square()
        entropy = -(log_chances.exp() * log_chances).sum(-1)
        return (torch.stack([policy_loss, value_loss, entropy]) * batch.live).sum((1, 2))

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)
