"""The actor-critic: with a memory or without, for a list of actions or a vector of them."""

import math

import torch
from torch import Tensor, nn

from forager_abm.training.settings import PPOSettings

FIRST_LOG_DEVIATION = -0.5
HALF_LOG_TAU = math.log(math.tau) / 2

type Actions = int | tuple[int, ...]  # how many there are or, of several choices, each one's


class Choice(nn.Linear):
    """The head for a list of actions. Its policy is the log of each one's probability."""

    def forward(self, hidden: Tensor, allowed: Tensor | None = None) -> Tensor:
        logits = super().forward(hidden)
        return (logits if allowed is None else logits.masked_fill(~allowed, -1e9)).log_softmax(-1)

    def to_draw_from(self, policy: Tensor) -> Tensor:
        return policy.exp()

    def log_prob(self, policy: Tensor, actions: Tensor) -> Tensor:
        return policy.gather(-1, actions[..., None]).squeeze(-1)

    def entropy(self, policy: Tensor) -> Tensor:
        return -(policy.exp() * policy).sum(-1)


class MultiChoice(Choice):
    """The head for several choices at once. Each has its own stretch of the policy."""

    starts: Tensor

    def __init__(self, inputs: int, sizes: tuple[int, ...]) -> None:
        super().__init__(inputs, sum(sizes))
        self.sizes = sizes
        self.register_buffer("starts", torch.tensor((0, *sizes[:-1])).cumsum(0), persistent=False)

    def forward(self, hidden: Tensor, allowed: Tensor | None = None) -> Tensor:
        parts = super().forward(hidden, allowed).split(list(self.sizes), -1)
        return torch.cat([part.log_softmax(-1) for part in parts], -1)

    def log_prob(self, policy: Tensor, actions: Tensor) -> Tensor:
        return policy.gather(-1, actions + self.starts).sum(-1)


class Normal(nn.Linear):
    """The head for continuous actions. Its policy is their means, and it learns their spread."""

    def __init__(self, inputs: int, actions: int) -> None:
        super().__init__(inputs, actions)
        self.log_deviation = nn.Parameter(torch.full((actions,), FIRST_LOG_DEVIATION))

    def forward(self, hidden: Tensor, allowed: None = None) -> Tensor:
        return super().forward(hidden).tanh()

    def to_draw_from(self, policy: Tensor) -> Tensor:
        """The means, and then the deviations."""
        return torch.cat([policy, self.log_deviation.exp().expand_as(policy)], -1)

    def log_prob(self, policy: Tensor, actions: Tensor) -> Tensor:
        misses = (actions - policy) / self.log_deviation.exp()
        return -0.5 * misses.square().sum(-1) - (self.log_deviation + HALF_LOG_TAU).sum()

    def entropy(self, policy: Tensor) -> Tensor:
        return (self.log_deviation + HALF_LOG_TAU + 0.5).sum().expand(policy.shape[:-1])


class Memory(nn.LSTM):
    """The body of `recurrent`. Its state is [output or cell, sequence, unit]."""

    def along(self, inputs: Tensor, state: Tensor) -> Tensor:
        return self(inputs, (state[:1].contiguous(), state[1:].contiguous()))[0]  # type: ignore[no-any-return]

    def step(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        state = torch.stack(torch.lstm_cell(inputs, tuple(state), *self.all_weights[0]))
        return state[0], state


class Layers(nn.ModuleList):
    """The body of `ppo`. Its state has no units."""

    hidden_size = 0

    def __init__(self, inputs: int, settings: PPOSettings) -> None:
        widths = [inputs] + [settings.units] * (settings.layers - 1)
        super().__init__(nn.Linear(width, settings.units) for width in widths)
        self.activation = torch.tanh if settings.activation == "tanh" else torch.relu

    def along(self, inputs: Tensor, state: Tensor) -> Tensor:
        for layer in self:
            inputs = self.activation(layer(inputs))
        return inputs

    def step(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return self.along(inputs, state), state


class ActorCritic(nn.Module):
    """A body with a policy head and a value head. The critic may have a body of its own.

    The heads are linear, unless `head_units` puts a ReLU layer before each.
    A memory is a tensor of [body, output or cell, sequence, unit].
    """

    def __init__(
        self, inputs: int, actions: Actions, continuous: bool, settings: PPOSettings, seed: int
    ) -> None:
        super().__init__()
        units, head_units = settings.units, settings.head_units

        def body() -> Memory | Layers:
            return Memory(inputs, units) if settings.has_memory else Layers(inputs, settings)

        self.actor = body()
        self.critic = body() if settings.separate_critic else None
        self.before_policy = nn.Linear(units, head_units) if head_units else None
        self.before_value = nn.Linear(units, head_units) if head_units else None
        self.policy: Choice | Normal = (
            MultiChoice(head_units or units, actions)
            if isinstance(actions, tuple)
            else (Normal if continuous else Choice)(head_units or units, actions)
        )
        self.value = nn.Linear(head_units or units, 1)
        self.bodies = [self.actor, self.critic] if self.critic else [self.actor]

        generator = torch.Generator().manual_seed(seed)
        for name, weights in self.named_parameters():
            if "bias" in name:
                nn.init.zeros_(weights)
            elif "weight_ih" in name:
                nn.init.xavier_uniform_(weights, generator=generator)
            elif "weight" in name:  # a small gain makes the first policy close to uniform
                nn.init.orthogonal_(weights, 0.01 if name == "policy.weight" else 1, generator)

    def layers(self) -> list[nn.Module]:
        return [part for part in self.modules() if list(part.parameters(recurse=False))]

    def blank_memory(self, sequences: int) -> Tensor:
        return self.value.weight.new_zeros(len(self.bodies), 2, sequences, self.actor.hidden_size)

    def forward(
        self, inputs: Tensor, memory: Tensor, allowed: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Policies and values along whole sequences of [step, sequence, input]."""
        outputs = [body.along(inputs, memory[n]) for n, body in enumerate(self.bodies)]
        return self._heads(outputs[0], outputs[-1], allowed)

    def step(self, inputs: Tensor, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The same for one step of [sequence, input], with the memory after it."""
        steps = [body.step(inputs, memory[n]) for n, body in enumerate(self.bodies)]
        outputs, states = zip(*steps, strict=True)
        return *self._heads(outputs[0], outputs[-1], None), torch.stack(states)

    def _heads(
        self, for_actor: Tensor, for_critic: Tensor, allowed: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        if self.before_policy and self.before_value:
            for_actor = self.before_policy(for_actor).relu()
            for_critic = self.before_value(for_critic).relu()
        return self.policy(for_actor, allowed), self.value(for_critic).squeeze(-1)
