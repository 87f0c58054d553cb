"""PPO (Schulman et al. 2017), from top to bottom: experience in, gradient steps out.

It knows no world. Whoever lets the policy act gathers an `Experience`, and calls `learn`.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from forager_abm.training.network import Actions, ActorCritic
from forager_abm.training.optimizer import LayerOptimizer
from forager_abm.training.settings import PPOSettings

MOST_LOG_RATIO = 20  # under a narrow Normal, the padding's stale actions could give infinity


class Experience(NamedTuple):
    """Arrays or tensors of [step, sequence]. A sequence is a stretch of one forager's episode."""

    inputs: Any  # float32, with one step more than the rest: what the last action led to
    actions: Any  # int64, or float32 vectors as they were drawn, before any clipping
    rewards: Any  # float32
    terminated: Any  # a true ending. After any other last step, the critic looks ahead
    live: Any  # False for the padding after a sequence's last step
    memory: Any = None  # as each sequence began, if that was not blank
    allowed: Any = None  # [step, sequence, action], if not every action was open
    policies: Any = None  # what the network made of the inputs: given, they save a pass
    values: Any = None


class Batch(NamedTuple):
    """What the loss needs."""

    memory: Tensor
    inputs: Tensor  # [step, sequence], like all below
    actions: Tensor
    log_probs: Tensor  # of those actions, when they were chosen
    advantages: Tensor
    returns: Tensor
    live: Tensor
    allowed: Tensor | None

    def of(self, sequences: Tensor) -> Batch:
        parts: Any = (
            part if part is None else part.index_select(1, sequences) for part in self[1:]
        )
        return Batch(self.memory.index_select(2, sequences), *parts)

    def step_by_step(self) -> Batch:
        """Without a memory, each step can be a sequence of its own."""
        parts: Any = (part if part is None else part.flatten(0, 1)[None] for part in self[1:])
        return Batch(self.memory.new_empty(*self.memory.shape[:2], self.live.numel(), 0), *parts)


def estimate_advantages(
    rewards: Tensor, values: Tensor, terminated: Tensor, live: Tensor, gamma: float, lam: float
) -> Tensor:
    """GAE (Schulman et al. 2016). A cut-off episode looks ahead; a true ending is worth 0."""
    advantages = (rewards + gamma * values[1:] * ~terminated - values[:-1]) * live
    steps = advantages.unbind()
    for step in reversed(range(len(steps) - 1)):
        steps[step].add_(steps[step + 1], alpha=gamma * lam)
    return advantages


class PPO:
    """A network and its optimizers. `rng` draws the first weights, and shuffles the batches."""

    def __init__(
        self,
        settings: PPOSettings,
        inputs: int,
        actions: Actions,
        rng: np.random.Generator,
        continuous: bool = False,
        device: torch.device | str = "cpu",
    ) -> None:
        self.settings, self.rng, self.device = settings, rng, device
        seed = int(rng.integers(2**62))
        self.network = ActorCritic(inputs, actions, continuous, settings, seed).to(device)
        self.optimizers = nn.ModuleList(
            LayerOptimizer(layer, settings.optimizer == "soap", settings.adam_eps)
            for layer in self.network.layers()
        ).to(device)

    def learn(self, experience: Experience, share_left: float = 1.0) -> dict[str, float]:
        """Improve the policy that gathered this experience. Gives the mean losses.

        `share_left` anneals: the learning rate falls with it, and the entropy bonus as its square.
        """
        rate, entropy = self.settings.learning_rate, self.settings.entropy
        losses = self.improve(self.estimate(experience), rate * share_left, entropy * share_left**2)
        weights = nn.utils.parameters_to_vector(self.network.parameters())
        if not (np.isfinite(list(losses.values())).all() and weights.isfinite().all()):
            raise ValueError("training diverged: lower learning_rate, or scale the rewards down")
        return losses

    @torch.no_grad()
    def estimate(self, experience: Experience) -> Batch:
        """How much better than expected each action turned out."""
        settings, network = self.settings, self.network
        inputs, actions, rewards, terminated, live, memory, allowed, policies, values = (
            self.tensor(part) for part in experience
        )
        memory = network.blank_memory(live.shape[1]) if memory is None else memory
        if policies is None:
            to_the_end = None if allowed is None else torch.cat([allowed, allowed[-1:]])
            policies, values = network(inputs, memory, to_the_end)
        log_probs = network.policy.log_prob(policies[: len(actions)], actions)
        advantages = estimate_advantages(
            rewards, values, terminated, live, settings.gamma, settings.gae_lambda
        )
        returns = advantages + values[:-1]
        if settings.normalize_advantages:
            spread, centre = torch.std_mean(advantages[live], correction=0)
            advantages = (advantages - centre) / (spread + 1e-8)
        batch = Batch(memory, inputs[:-1], actions, log_probs, advantages, returns, live, allowed)
        return batch if settings.has_memory else batch.step_by_step()

    def improve(self, batch: Batch, learning_rate: float, entropy: float) -> dict[str, float]:
        """Take gradient steps on whole sequences."""
        settings, figures = self.settings, []
        in_use = np.flatnonzero(batch.live[0].cpu())
        for _ in range(settings.epochs):
            shuffled = self.tensor(self.rng.permutation(in_use))
            for sequences in shuffled.tensor_split(min(settings.minibatches, len(in_use))):
                figures.append(self.find_gradient(batch, sequences, entropy))
                if settings.max_grad_norm:
                    nn.utils.clip_grad_norm_(self.network.parameters(), settings.max_grad_norm)
                for optimizer in self.optimizers:
                    optimizer.step(learning_rate)  # type: ignore[operator]
        means = torch.stack(figures).mean(0).tolist()
        return dict(zip(("policy_loss", "value_loss", "policy_entropy"), means, strict=True))

    def find_gradient(self, batch: Batch, sequences: Tensor, entropy: float) -> Tensor:
        """The gradient of these sequences' mean loss, summed over slices that fit in memory."""
        self.network.zero_grad()
        weights = batch.returns.new_tensor([1, self.settings.value_weight, -entropy])
        steps, figures = batch.live.index_select(1, sequences).sum(), torch.zeros_like(weights)
        for part in sequences.split(max(1, self.settings.slice_steps // len(batch.live))):
            losses = self.losses(batch.of(part)) / steps
            losses.backward(weights)
            figures += losses.detach()
        return figures

    def losses(self, batch: Batch) -> Tensor:
        """The clipped policy loss, the value loss and the entropy, each summed over live steps."""
        head, clip = self.network.policy, self.settings.clip
        policies, values = self.network(batch.inputs, batch.memory, batch.allowed)
        log_ratio = head.log_prob(policies, batch.actions) - batch.log_probs
        ratio = log_ratio.clamp(max=MOST_LOG_RATIO).exp()
        clipped = ratio.clamp(1 - clip, 1 + clip)
        policy_loss = -torch.min(ratio * batch.advantages, clipped * batch.advantages)
        value_loss = (values - batch.returns).square()
        return (torch.stack([policy_loss, value_loss, head.entropy(policies)]) * batch.live).sum(
            (1, 2)
        )

    def weights(self) -> dict[str, np.ndarray]:
        """A copy, for a checkpoint or a `Policy`."""
        return {name: one.cpu().numpy().copy() for name, one in self.network.state_dict().items()}

    def state(self) -> dict[str, Tensor]:
        """The very tensors that learning changes: copy from them to save, and to them to load."""
        return self.network.state_dict() | self.optimizers.state_dict(prefix="optimizer.")

    def tensor(self, array: Any) -> Any:
        return None if array is None else torch.as_tensor(array, device=self.device)
