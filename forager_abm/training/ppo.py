"""Recurrent PPO (Schulman et al. 2017), from top to bottom: collect, estimate, improve."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from forager_abm.core.chance import stream
from forager_abm.core.compiling import is_compiled
from forager_abm.core.compiling.calling import Caller
from forager_abm.core.guarding import Guard
from forager_abm.core.offers import is_built_in, is_continuous
from forager_abm.training.network import ActorCritic
from forager_abm.training.optimizer import LayerOptimizer
from forager_abm.training.params import Training
from forager_abm.training.worlds import Rollout

PROBING_ROLLOUTS = 12


class Batch(NamedTuple):
    """One iteration's experience. Worlds lie along the last axis but one of the first two."""

    memory: Tensor  # as each sequence began
    inputs: Tensor
    actions: Tensor  # [step, world], like all below
    log_probs: Tensor  # of those actions, when they were chosen
    advantages: Tensor
    returns: Tensor
    live: Tensor

    def of(self, worlds: Tensor) -> "Batch":
        return Batch(self.memory[:, :, worlds], *(part[:, worlds] for part in self[1:]))


def estimate_advantages(
    rewards: Tensor, values: Tensor, terminated: Tensor, live: Tensor, gamma: float, lam: float
) -> Tensor:
    """GAE (Schulman et al. 2016). A cut-off episode looks ahead; a true ending is worth 0."""
    advantages = (rewards + gamma * values[1:] * ~terminated - values[:-1]) * live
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


def largest_reward(settings: Training) -> float:
    """In size, as the world's parameters tell, or else as random play finds it."""
    if (known := settings.largest_reward()) is not None and is_built_in(settings.world_class):
        return known
    rollout, largest = Rollout(settings.but(stagger=False), stream(0, 0)), known or 0.0
    evenly = np.full((settings.worlds, rollout.action_count), 1 / rollout.action_count, np.float32)
    with Caller(rollout, is_compiled(settings.world_class)) as call:
        for _ in range(PROBING_ROLLOUTS):
            call("begin")
            for step in range(settings.rollout_length):
                call("step", evenly, step)
            largest = max(largest, float(np.abs(rollout.rewards).max()))
    return largest


class PPO:
    def __init__(self, settings: Training, seed: int, device: torch.device) -> None:
        self.settings, self.device, self.iteration = settings, device, 0
        if is_continuous(settings.world_class):
            raise ValueError(f"training needs a list of actions, which {settings.world} lacks")
        self.guard, self.rng = Guard(settings.world_class, (), seed), stream(seed, 1)
        with self.guard:
            self.rollout = Rollout(settings, stream(seed, 0))
            self.reward_scale = settings.reward_scale or 2 / (largest_reward(settings) or 1)
        self.connect()

        inputs, actions = self.rollout.inputs.shape[-1], self.rollout.action_count
        weights_seed = int(self.rng.integers(2**62))
        self.network = ActorCritic(
            inputs,
            actions,
            settings.units,
            settings.head_units,
            settings.separate_critic,
            weights_seed,
        ).to(device)
        self.optimizers = nn.ModuleList(
            LayerOptimizer(layer, settings.optimizer == "soap", settings.adam_eps)
            for layer in self.network.children()
        ).to(device)
        self.memory = self.network.blank_memory(settings.worlds)

    def connect(self) -> None:
        self.call = Caller(self.rollout, self.guard.compiles)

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
        """What the last rollout earned."""
        rollout = self.rollout
        whole = rollout.episode_rewards[~np.isnan(rollout.episode_rewards)]
        return {
            "reward_per_step": float(rollout.rewards[rollout.live].mean()),
            "episode_reward": whole.mean() if len(whole) else np.nan,
        }

    def found_something(self) -> bool:
        """Whether the last rollout held a true ending or a positive reward."""
        rollout = self.rollout
        return bool((rollout.terminated | (rollout.rewards > 0))[rollout.live].any())

    @torch.no_grad()
    def collect(self) -> Batch:
        """Let the policy act in every world for one sequence."""
        settings, rollout = self.settings, self.rollout
        first_memory = memory = self.memory * self.tensor(~rollout.over)[:, None]
        log_probs, values = [], []
        with self.guard:
            self.call("begin")
            for step in range(settings.rollout_length):
                log_prob, value, memory = self.network.step(
                    self.tensor(rollout.inputs[step]), memory
                )
                self.call("step", log_prob.exp().cpu().numpy(), step)
                log_probs.append(log_prob)
                values.append(value)
        self.memory = memory

        parts: Any = (
            rollout.inputs,
            rollout.actions,
            rollout.rewards,
            rollout.terminated,
            rollout.live,
        )
        inputs, actions, rewards, terminated, live = map(self.tensor, parts)
        value = torch.stack([*values, self.network.step(inputs[-1], memory)[1]])
        rewards = rewards * self.reward_scale
        if settings.novelty:
            bonus = self.tensor(rarity(rollout.inputs[1:], rollout.live))
            rewards += settings.novelty * self.share_left**2 * bonus
        advantages = estimate_advantages(
            rewards,
            value,
            terminated,
            live,
            settings.gamma,
            settings.gae_lambda,
        )
        returns = advantages + value[:-1]
        if settings.normalize_advantages:
            spread, centre = torch.std_mean(advantages[live], correction=0)
            advantages = (advantages - centre) / (spread + 1e-8)
        chosen = torch.stack(log_probs).gather(-1, actions[..., None]).squeeze(-1)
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
        log_probs, values = self.network(batch.inputs, batch.memory)
        chosen = log_probs.gather(-1, batch.actions[..., None]).squeeze(-1)
        ratio = (chosen - batch.log_probs).exp()
        clipped = ratio.clamp(1 - self.settings.clip, 1 + self.settings.clip)
        policy_loss = -torch.min(ratio * batch.advantages, clipped * batch.advantages)
        value_loss = (values - batch.returns).square()
        entropy = -(log_probs.exp() * log_probs).sum(-1)
        return (torch.stack([policy_loss, value_loss, entropy]) * batch.live).sum((1, 2))

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)
